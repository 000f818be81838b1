extends: _sgd
description: Calling a cab (SGD)
select:
  services: [RideSharing_*]

slots:
  destination: {kind: name, role: to}
  number_of_*: {kind: count, cues: [people, seats]}
  shared_ride: {kind: flag, cues: pool}
  ride_type: choice
  ride_fare: result
  approximate_ride_duration: result
  wait_time: result
aliases:
  pool: [shared, carpool]
  not pool: [private]
  fine with: [don't mind]
  luxury: [luxurious]
vocabulary: [taxi, car, driver, lift, seat]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: I need a cab to Osprey Wharf.
      - system: For how many, and is a shared ride fine?
      - user: For 3 people. A shared ride is fine.
    slots:
      destination: Osprey Wharf
      number_of_riders: 3
      shared_ride: True
    query: I need a shared ride to Osprey Wharf for 3 people.
  - dialogue:
      - user: Get me a luxury ride for 2 people.
      - system: Where to?
      - user: To 58 Quillfeather Lane.
    slots:
      ride_type: Luxury
      number_of_seats: 2
      destination: 58 Quillfeather Lane
    query: I need a luxury ride to 58 Quillfeather Lane for 2 people.
