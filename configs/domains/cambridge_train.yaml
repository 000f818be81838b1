extends: _cambridge
description: Finding a train and buying tickets, and nothing else (MultiWOZ 2.2)
select:
  services: [train]
  others: none

# Model-written, with invented names.
examples:
  - dialogue:
      - user: I need a train to Harrowmere on Friday.
      - system: From where, and when?
      - user: From Zellwood, leaving after 09:20.
    slots:
      train-destination: Harrowmere
      train-day: Friday
      train-departure: Zellwood
      train-leaveat: 09:20
    query: I need a train from Zellwood to Harrowmere on Friday, leaving after 09:20.
  - dialogue:
      - user: Find a train from Vantry to Marrowgate on Monday, arriving by 16:35.
      - system: There is one. Shall I book it?
      - user: Yes, for 3 people.
    slots:
      train-departure: Vantry
      train-destination: Marrowgate
      train-day: Monday
      train-arriveby: 16:35
      train-bookpeople: 3
    query: I need a train from Vantry to Marrowgate on Monday for 3 people, arriving by 16:35.
