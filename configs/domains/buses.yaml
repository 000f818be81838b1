extends: _sgd
description: Finding a bus and buying tickets (SGD)
select:
  services: [Buses_*]

slots:
  origin: {kind: name, role: from}
  from_location: {kind: name, role: from}
  from_city: {kind: name, role: from}
  destination: {kind: name, role: to}
  to_location: {kind: name, role: to}
  to_city: {kind: name, role: to}
  "*_date": date
  "*_time": {kind: time, role: leave}
  travelers: {kind: count, cues: [people, tickets, seats]}
  group_size: {kind: count, cues: [people, tickets, seats]}
  num_passengers: {kind: count, cues: [people, tickets, seats]}
  fare_type: choice
  category: choice
  additional_luggage: {kind: flag, cues: luggage}
aliases:
  oneway: [one way]
  extra: [economy extra]
  luggage: [baggage, bag]
vocabulary: [bus, buses, ticket, seat, class, station, oneway]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: I need a bus to Harrowmere.
      - system: From where, and when?
      - user: From Zellwood, on March 21st.
    slots:
      to_location: Harrowmere
      from_location: Zellwood
      leaving_date: March 21st
    query: I need a bus from Zellwood to Harrowmere on March 21st.
  - dialogue:
      - user: Find a bus from Vantry to Marrowgate on March 17th.
      - system: One leaves at 9:20 am.
      - user: Book it for 3 people.
    slots:
      from_location: Vantry
      to_location: Marrowgate
      leaving_date: March 17th
      travelers: 3
    query: I need a bus from Vantry to Marrowgate on March 17th for 3 people.
