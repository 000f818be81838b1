description: Ordering food for pick-up or delivery (Taskmaster-2)
label: order_food
corpus: taskmaster2
select:
  services: [food_order, food-ordering]
prompt:
  preprocess: user_unlabelled
  shots: 0

slots:
  food_order.name.item: items
  food_order.other_description.item: items
  food_order.name.restaurant: name
  food_order.num.people: {kind: count, cues: people, optional: true}
  food_order.time.pickup: result
  food_order.total_price: result
  "*": {kind: choice, optional: true}
aliases:
  takeout: [take out, takeaway, take away, carryout, carry out, to go, pickup, take home]
  barbecue: [bbq, barbeque, bar-b-que]
  coke: [coca-cola, cola]
  fries: [french fries]
  mayonnaise: [mayo]
  vegetable: [veggie, veg]
  macaroni: [mac]
  burger: [hamburger]
  cheese burger: [cheeseburger]
  dog: [hot dog, hotdog]
  sauerkraut: [sour kraut, kraut]
  guacamole: [guac]
  ketchup: [catsup]
  lasagna: [lasagne]
  large: [big, huge]
  extra large: [xl]
  loaded: [with everything, with everything on, everything on, the works]
  extra: [heavy on]
  light: [easy on]
  cokezero: coke zero
  welldone: [well done]
  liter: l
  cheddar: [cheddar cheese]
  parmesan: [parmesan cheese, parm]
  mozzarella: [mozzarella cheese]
  provolone: [provolone cheese]
  feta: [feta cheese]
  swiss: [swiss cheese]
  tuna: tuna fish
  ahi: [ahi tuna]
  brisket: beef brisket
  coleslaw: [slaw, cole slaw]
  without: leave the
  kebab: [kabob, kebob, kabab]
  soda: [soft drink, pop]
generic: [restaurant, bread, sandwich, pasta, noodles, soup, fish, meat, nuts, seeds, seasoning, soda]
vocabulary: [
  takeout, food, meal, dish, cuisine, restaurant, menu, eat, hungry, fresh, cook, feed, breakfast, lunch, dinner,
  drink, beverage, dessert, appetizer, entree, topping, ingredient, condiment, flavor, base, dressing, sauce,
  size, regular, plain, half, serving, portion, piece, slice, strip, bowl, plate, cup, glass, bottle, packet, container,
]

# Model-written, with invented names. A small model is shown those whose slots are nearest to the dialogue's.
examples:
  - dialogue:
      - user: Hi, I want to order some food.
      - system: What would you like?
      - user: One quince tartlet, please.
    slots:
      food_order.name.item: one quince tartlet
    query: I would like to order one quince tartlet.
  - dialogue:
      - user: Can I get two sorrel fritters?
      - system: Anything else?
      - user: And one damson cordial.
    slots:
      food_order.name.item: [two sorrel fritters, one damson cordial]
    query: I would like to order two sorrel fritters and one damson cordial.
  - dialogue:
      - user: I want to order takeout.
      - system: Go ahead.
      - user: One parsnip galette with chervil and no lovage.
    slots:
      food_order.type.retrieval: takeout
      food_order.name.item: one parsnip galette
      food_order.other_description.item: with chervil and no lovage
    query: I would like to order one parsnip galette with chervil and no lovage for takeout.
  - dialogue:
      - user: I need Faroese takeout for five people.
      - system: What would you like?
      - user: Five turbot skewers and four rhubarb dumplings.
    slots:
      food_order.type.food: Faroese
      food_order.type.retrieval: takeout
      food_order.num.people: five people
      food_order.name.item: [five turbot skewers, four rhubarb dumplings]
    query: I would like to order five turbot skewers and four rhubarb dumplings for takeout for five people.
  - dialogue:
      - user: I would like Tyrolean takeout for four people.
      - system: What can I get you?
      - user: Four barley hotpots with samphire.
      - system: Anything to drink?
      - user: Two elderflower spritzers.
    slots:
      food_order.type.food: Tyrolean
      food_order.type.retrieval: takeout
      food_order.num.people: four people
      food_order.name.item: [four barley hotpots, two elderflower spritzers]
      food_order.other_description.item: with samphire
    query: I would like to order four barley hotpots with samphire and two elderflower spritzers for takeout for four people.
  - dialogue:
      - user: I want takeout from Wrenfold Pantry.
      - system: What would you like?
      - user: One gooseberry flan.
    slots:
      food_order.name.restaurant: Wrenfold Pantry
      food_order.type.retrieval: takeout
      food_order.name.item: one gooseberry flan
    query: I would like to order one gooseberry flan from Wrenfold Pantry for takeout.
