extends: _sgd
description: Finding sights to visit in a city (SGD)
select:
  services: [Travel_*]

slots:
  location: name
  category: choice
  free_entry: {kind: flag, cues: free}
  good_for_kids: {kind: flag, cues: kids}
aliases:
  kids: [child, children, family-friendly]
  free: [no entry fee, no entrance fee, no admission fee, without entry fees, without an entry fee, without an entrance fee]
  themepark: [theme park, amusement park]
vocabulary: [attraction, sight, sightseeing, outing, entry, entrance, admission, friendly]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: I want to see some attractions.
      - system: In which city?
      - user: In Harrowmere, and good for kids.
    slots:
      location: Harrowmere
      good_for_kids: True
    query: I need attractions in Harrowmere that are good for kids.
  - dialogue:
      - user: Find me a museum in Zellwood.
    slots:
      category: Museum
      location: Zellwood
    query: I need a museum in Zellwood.
