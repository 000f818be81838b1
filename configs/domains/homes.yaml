extends: _sgd
description: Finding an apartment and arranging a visit (SGD)
select:
  services: [Homes_*]

slots:
  area: name
  property_name: name
  intent: choice
  visit_date: date
  number_of_beds: {kind: count, cues: bedrooms}
  number_of_baths: {kind: count, cues: bathrooms}
  furnished: {kind: flag, cues: furnished}
  pets_allowed: {kind: flag, cues: pets}
  has_garage: {kind: flag, cues: garage}
  in_unit_laundry: {kind: flag, cues: laundry}
aliases:
  bedroom: [bed, bed room]
  bathroom: [bath, bath room]
  furnished: [furniture]
  not furnished: [unfurnished]
  buy: [purchase]
generic: [apartments]
vocabulary: [apartment, home, house, property, rent, tour, viewing, appointment, friendly, policy]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: I want an apartment in Harrowmere.
      - system: How many bedrooms?
      - user: 3 bedrooms.
    slots:
      area: Harrowmere
      number_of_beds: 3
    query: I need an apartment in Harrowmere with 3 bedrooms.
  - dialogue:
      - user: Find an apartment in Zellwood with 2 bedrooms and 1 bath.
      - system: Dunlin Court has one.
      - user: I want to visit it on March 21st.
    slots:
      area: Zellwood
      number_of_beds: 2
      number_of_baths: 1
      visit_date: March 21st
    query: I need an apartment in Zellwood with 2 bedrooms and 1 bath, and a visit on March 21st.
