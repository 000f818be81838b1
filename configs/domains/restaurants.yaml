extends: _sgd
description: Finding a restaurant and booking a table (SGD)
select:
  services: [Restaurants_*]

slots:
  restaurant_name: name
  city: name
  location: name
  cuisine: choice
  category: choice
  price_range: choice
  date: date
  time: time
  party_size: {kind: count, cues: [people, seats]}
  number_of_seats: {kind: count, cues: [people, seats]}
  serves_alcohol: {kind: flag, cues: alcohol}
  has_live_music: {kind: flag, cues: music}
  has_seating_outdoors: {kind: flag, cues: outdoor}
  has_vegetarian_options: {kind: flag, cues: vegetarian}
aliases:
  # The corpus files "affordable" under moderate.
  moderate: [affordable, afforadable, economical, mid-range, reasonably priced, average priced, not very costly, intermediate]
  inexpensive: [cheap, budget, budget friendly, low-cost, low-priced]
  expensive: [pricey, costly, fancy priced, above average, upscale]
  lavish: [very expensive, very pricey, ultra high-end, extravagant, luxurious]
  alcohol: [alcoholic, liquor, booze]
  outdoor: [al fresco, patio]
  barbecue: [bbq, barbeque]
generic: [restaurant]
vocabulary: [restaurant, table, food, cuisine, eat, dine, meal, eatery, seat, live, drink, beverage, menu]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: Find me a Faroese restaurant in Harrowmere.
      - system: Dunlin Cellar is one.
      - user: Book it for 5 people at 6:40 pm on March 21st.
    slots:
      cuisine: Faroese
      city: Harrowmere
      party_size: 5
      time: 6:40 pm
      date: March 21st
    query: I need a Faroese restaurant in Harrowmere for 5 people at 6:40 pm on March 21st.
  - dialogue:
      - user: I want a table at Brindlewick Bistro.
      - system: In which city, and when?
      - user: In Zellwood, at 12:10 pm.
    slots:
      restaurant_name: Brindlewick Bistro
      city: Zellwood
      time: 12:10 pm
    query: I need a table at Brindlewick Bistro in Zellwood at 12:10 pm.
