extends: _cambridge
description: Finding and booking a hotel or a guesthouse, and nothing else (MultiWOZ 2.2)
select:
  services: [hotel]
  others: none

# Model-written, with invented names.
examples:
  - dialogue:
      - user: I want a 3 star guesthouse in the east with parking.
      - system: Fennimore Lodge has rooms.
      - user: Book it for 2 people for 6 nights from Monday.
    slots:
      hotel-stars: 3
      hotel-type: guesthouse
      hotel-area: east
      hotel-parking: yes
      hotel-bookpeople: 2
      hotel-bookstay: 6
      hotel-bookday: Monday
    query: I need a 3 star guesthouse in the east with parking for 2 people for 6 nights from Monday.
  - dialogue:
      - user: I am looking for the Larkspindle Inn.
    slots:
      hotel-name: Larkspindle Inn
    query: I am looking for the Larkspindle Inn.
