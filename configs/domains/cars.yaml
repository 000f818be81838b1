extends: _sgd
description: Finding and reserving a rental car (SGD)
select:
  services: [RentalCars_*]

slots:
  "*city": name
  pickup_location: name
  pickup_date: {kind: date, role: start}
  start_date: {kind: date, role: start}
  dropoff_date: {kind: date, role: end}
  end_date: {kind: date, role: end}
  pickup_time: time
  "*type": choice
  add_insurance: {kind: flag, cues: insurance}
aliases:
  compact: [small]
  standard: [intermediate, medium, mid-size, midsize]
  fullsize: [full-size, large, spacious]
vocabulary: [car, vehicle, rent, rental, size]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: I want to rent a car in Harrowmere.
      - system: For which days?
      - user: From March 17th at 9:20 am until March 26th.
    slots:
      pickup_city: Harrowmere
      pickup_date: March 17th
      pickup_time: 9:20 am
      dropoff_date: March 26th
    query: I need a rental car in Harrowmere from March 17th at 9:20 am until March 26th.
  - dialogue:
      - user: I need a compact car until March 23rd.
      - system: Where and when will you pick it up?
      - user: In Zellwood, on March 21st at 4:35 pm.
    slots:
      car_type: Compact
      dropoff_date: March 23rd
      pickup_city: Zellwood
      pickup_date: March 21st
      pickup_time: 4:35 pm
    query: I need a compact rental car in Zellwood from March 21st at 4:35 pm until March 23rd.
