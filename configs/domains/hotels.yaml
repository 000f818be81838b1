extends: _sgd
description: Finding and booking a hotel or a house to stay in (SGD)
select:
  services: [Hotels_*]

slots:
  destination: name
  location: name
  where_to: name
  "*_name": name
  check_in_date: {kind: date, role: start}
  check_out_date: {kind: date, role: end}
  number_of_days: {kind: count, cues: [days, nights]}
  stay_length: {kind: count, cues: [days, nights]}
  number_of_rooms: {kind: count, cues: rooms}
  number_of_adults: {kind: count, cues: people}
  star_rating: {kind: count, cues: stars}
  rating: count
  has_wifi: {kind: flag, cues: wifi}
  has_laundry_service: {kind: flag, cues: laundry}
  pets_welcome: {kind: flag, cues: pets}
  smoking_allowed: {kind: flag, cues: smoking}
aliases:
  wifi: [wi-fi, internet]
  checkout: [leave]
generic: [hotel]
vocabulary: [hotel, house, room, accommodation, lodging, rent, rental, night, friendly, minimum, access]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: I want a 4 star hotel in Harrowmere.
      - system: Fennimore Lodge has rooms.
      - user: Book 2 rooms for 6 days from March 21st.
    slots:
      star_rating: 4
      destination: Harrowmere
      number_of_rooms: 2
      number_of_days: 6
      check_in_date: March 21st
    query: I need 2 rooms in a 4 star hotel in Harrowmere for 6 days from March 21st.
  - dialogue:
      - user: Book me a house in Zellwood for 3 people.
      - system: For which days?
      - user: From March 17th to March 26th.
    slots:
      where_to: Zellwood
      number_of_adults: 3
      check_in_date: March 17th
      check_out_date: March 26th
    query: I need a house in Zellwood for 3 people from March 17th to March 26th.
