extends: _sgd
description: Finding concerts and games and buying tickets (SGD)
select:
  services: [Events_*]

slots:
  event_name: {kind: name, implies: [game, concert]}
  city*: name
  "*category": choice
  event_type: choice
  date: date
  number_of_*: {kind: count, cues: [people, tickets, seats]}
aliases:
  music: [concert]
  sports: [game, match]
  # To name a sport is to ask for a sports event.
  baseball sports: [baseball]
  basketball sports: [basketball]
  football sports: [football]
  soccer sports: [soccer]
  theatre: [drama]
  vs: [versus, against]
generic: [vs]
vocabulary: [event, ticket, seat, activity, venue, genre, live]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: Are there any music events in Harrowmere?
      - system: The Sorrel Quartet plays there.
      - user: Get me 3 tickets.
    slots:
      event_type: Music
      city: Harrowmere
      number_of_tickets: 3
    query: I need 3 tickets for a music event in Harrowmere.
  - dialogue:
      - user: I want 2 tickets for Wrenfold Brass.
      - system: In which city, and when?
      - user: In Zellwood, on March 21st.
    slots:
      number_of_tickets: 2
      event_name: Wrenfold Brass
      city: Zellwood
      date: March 21st
    query: I need 2 tickets for Wrenfold Brass in Zellwood on March 21st.
