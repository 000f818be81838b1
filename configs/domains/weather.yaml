extends: _sgd
description: Asking for the weather (SGD)
select:
  services: [Weather_*]

slots:
  city: {kind: name, several: true}
  date: {kind: date, several: true}
  temperature: result
  precipitation: result
  humidity: result
  wind: result
aliases:
  wind: [windy, windiness]
vocabulary: [weather, forecast, speed, level]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: What will the weather be on March 21st?
      - system: In which city?
      - user: In Harrowmere.
    slots:
      date: March 21st
      city: Harrowmere
    query: I need the weather in Harrowmere on March 21st.
  - dialogue:
      - user: Check the weather in Zellwood.
    slots:
      city: Zellwood
    query: I need the weather in Zellwood.
