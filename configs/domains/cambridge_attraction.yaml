extends: _cambridge
description: Finding a place to visit, and nothing else (MultiWOZ 2.2)
select:
  services: [attraction]
  others: none

# Model-written, with invented names.
examples:
  - dialogue:
      - user: I am looking for a museum.
      - system: In which part of town?
      - user: In the west.
    slots:
      attraction-type: museum
      attraction-area: west
    query: I need a museum in the west.
  - dialogue:
      - user: Can you tell me about the Tamberlane Collection?
    slots:
      attraction-name: Tamberlane Collection
    query: I need information about the Tamberlane Collection.
