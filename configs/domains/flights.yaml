extends: _sgd
description: Finding and booking flights (SGD)
select:
  services: [Flights_*]

slots:
  origin: {kind: name, role: from}
  origin_city: {kind: name, role: from}
  destination: {kind: name, role: to}
  destination_city: {kind: name, role: to}
  # Flights_4 keeps the cities in these. In the others they are the system's answer.
  origin_airport: {kind: name, role: from, only_if_said: true}
  destination_airport: {kind: name, role: to, only_if_said: true}
  departure_date: {kind: date, role: start}
  return_date: {kind: date, role: end, implies: round trip}
  outbound_departure_time: {kind: time, role: start}
  inbound_departure_time: {kind: time, role: end}
  passengers: {kind: count, cues: [people, tickets, seats]}
  number_of_tickets: {kind: count, cues: [people, tickets, seats]}
  number_checked_bags: {kind: count, cues: bags}
  "*_class": choice
  airlines: name
  refundable: {kind: flag, cues: refundable}
aliases:
  oneway: [one way]
  premium: [premium economy]
  firstclass: [first class]
  bag: [baggage, luggage, suitcase]
  0 bags: [no bags, no checked bags, without bags, without checked bags, without any bags, don't have any bags]
generic: [airlines, airways]
vocabulary: [flight, fly, plane, ticket, seat, class, airline, airport, oneway]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: I need a one way flight to Harrowmere.
      - system: From where, and when?
      - user: From Zellwood, on March 21st.
    slots:
      destination_city: Harrowmere
      origin_city: Zellwood
      departure_date: March 21st
    query: I need a flight from Zellwood to Harrowmere on March 21st.
  - dialogue:
      - user: Find flights from Vantry to Marrowgate for 3 people.
      - system: On which days?
      - user: I leave on March 17th and return on March 26th.
    slots:
      origin_city: Vantry
      destination_city: Marrowgate
      passengers: 3
      departure_date: March 17th
      return_date: March 26th
    query: I need a flight from Vantry to Marrowgate for 3 people, leaving on March 17th and returning on March 26th.
