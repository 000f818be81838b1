# What the domains on MultiWOZ 2.2 share: the rules for every service of its Cambridge.
corpus: multiwoz22
prompt:
  shots: 0

slots:
  taxi-departure: {kind: name, role: from}
  taxi-destination: {kind: name, role: to}
  taxi-leaveat: {kind: time, role: leave}
  taxi-arriveby: {kind: time, role: arrive}
  train-departure: {kind: name, role: from}
  train-destination: {kind: name, role: to}
  train-leaveat: {kind: time, role: leave}
  train-arriveby: {kind: time, role: arrive}
  hotel-bookstay: {kind: count, cues: [nights, days]}
  hotel-stars: {kind: count, cues: stars}
  hotel-internet: {kind: flag, cues: wifi}
  hotel-parking: {kind: flag, cues: parking}
  restaurant-booktime: time
  restaurant-food: {kind: choice, marks_service: true}
  train-bookpeople: {kind: count, cues: [people, tickets, seats]}
  "*-bookpeople": {kind: count, cues: people}
  "*day": date
  "*-name": name
  "*-area": choice
  "*-pricerange": choice
  "*-type": {kind: choice, marks_service: true}
services:
  taxi: [taxi, ride, car, lift, pickup, transportation, transport]
  hotel: [hotel, guesthouse, bnb, room, lodging, accommodations, stay, nights, stars, wifi, parking]
  restaurant: [restaurant, table, food, cuisine, eat, dine, dinner, lunch, meal, eatery]
  attraction: [attraction, museum, college, entertainment, nightclub, theatre, cinema, architecture, place to go]
  train: [train]
aliases:
  guesthouse: [guest house]
  bnb: [bed and breakfast, b and b]
  wifi: [wi-fi, internet, wireless]
  centre: [central, downtown, middle of town]
  north: [northern, northside, northend]
  south: [southern, southside, southend]
  east: [eastern, eastside, eastend]
  west: [western, westside, westend]
  cheap: [inexpensive, budget, low-cost, low-priced, affordable, economical, cheaper, cheapest, not too expensive, not expensive]
  moderate: [mid-priced, mid-range, midrange, mid-price, medium-priced, reasonably priced, average price]
  expensive: [pricey, pricy, upscale, high-end, upmarket, luxury, fine dining, costly, high-priced]
  "0 star": [no star, unrated]
  nightclub: [night club]
  swimmingpool: [swimming pool, pool]
  concerthall: [concert hall]
  multiple sports: [mutliple sports]
generic: [hotel, guesthouse, bnb, restaurant, bar, train]
vocabulary: [vehicle, driver, model, colour, cambridge, free, access, entrance, admission, seat, ticket, sleep, menu, venue, establishment]
results: [black, white, red, yellow, blue, grey, gray, audi, bmw, ford, honda, lexus, skoda, tesla, toyota, volkswagen, volvo]
