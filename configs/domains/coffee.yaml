description: Ordering drinks at a coffee bar (Taskmaster-4)
corpus: taskmaster4
select:
  services: [coffee]
prompt:
  shots: 0

# The slots are the order that the assistant placed.
trust_annotations: true
slots:
  coffee.item: items
  coffee.option: items
aliases:
  takeout: [to go, take out, takeaway, take away]
  decaf: [decaffeinated, caffeine-free, without caffeine]
  dinein: [for here, dine in]
  nonfat: [non-fat, skim, skimmed, fat free, no fat]
  wholemilk: [whole milk]
  twopercent: [2%, a 2%]
  lactosefree: [lactose-free, lactose free]
  sugarfree: [sugar-free, sugar free]
generic: [milk, sauce, syrup, sweetener, tea, coffee]
vocabulary: [coffee, milk, syrup, sauce, drink, beverage, cup, menu, flavor, shot]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: Can I get a sorrel fizz?
      - system: Is the order on the screen correct?
      - user: Yes, it is.
    slots:
      coffee.item: sorrel fizz
    query: I would like to order a sorrel fizz.
  - dialogue:
      - user: One chicory brew, please.
      - system: Is the order on the screen correct?
      - user: Make it with barley milk.
    slots:
      coffee.item: chicory brew
      coffee.option: barley milk
    query: I would like to order a chicory brew with barley milk.
