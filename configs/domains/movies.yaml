extends: _sgd
description: Finding films and showtimes and buying cinema tickets (SGD)
select:
  services: [Movies_*]

slots:
  "*_name": name
  location: name
  genre: choice
  direct*: name
  starring: name
  cast: name
  show_type: choice
  show_date: date
  show_time: {kind: time, only_if_said: true}
  number_of_tickets: {kind: count, cues: [people, tickets, seats]}
aliases:
  threed: [3d]
  comedy: [funny, comic]
  horror: [scary]
  romance: [romantic]
  scifi: [sci-fi, science fiction]
  biography: [biographical, biopic]
generic: [theatre, cinema]
vocabulary: [movie, film, genre, play, theatre, cinema, showtime, screening, format, ticket, director, actor, starring]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: What mystery movies are on in Harrowmere?
      - system: There is Osprey Winter.
      - user: When is Osprey Winter showing on March 21st?
    slots:
      genre: mystery
      location: Harrowmere
      movie_name: Osprey Winter
      show_date: March 21st
    query: I need the showtimes of the mystery movie Osprey Winter in Harrowmere on March 21st.
  - dialogue:
      - user: I want 3 tickets for Quillfeather Rising.
      - system: Where, and when?
      - user: In Zellwood, on March 17th.
    slots:
      number_of_tickets: 3
      movie_name: Quillfeather Rising
      location: Zellwood
      show_date: March 17th
    query: I need 3 tickets for Quillfeather Rising in Zellwood on March 17th.
