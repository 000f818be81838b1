extends: _cambridge
description: Finding a restaurant and booking a table, and nothing else (MultiWOZ 2.2)
select:
  services: [restaurant]
  others: none

# Model-written, with invented names.
examples:
  - dialogue:
      - user: I am looking for a cheap Georgian restaurant in the north.
      - system: Quillfeather Kitchen is one. Shall I book it?
      - user: Yes, for 9 people at 18:40 on Friday.
    slots:
      restaurant-pricerange: cheap
      restaurant-food: Georgian
      restaurant-area: north
      restaurant-bookpeople: 9
      restaurant-booktime: 18:40
      restaurant-bookday: Friday
    query: I need a cheap Georgian restaurant in the north for 9 people at 18:40 on Friday.
  - dialogue:
      - user: I want Faroese food.
      - system: In which part of town?
      - user: In the south.
    slots:
      restaurant-food: Faroese
      restaurant-area: south
    query: I need a Faroese restaurant in the south.
