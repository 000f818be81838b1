description: Booking a taxi, and nothing else (MultiWOZ 2.2)
label: call_taxi_singletask
corpus: multiwoz22
select:
  services: [taxi]
  others: none
prompt:
  preprocess: user_unlabelled
  shots: 0

slots:
  taxi-departure: {kind: name, role: from}
  taxi-destination: {kind: name, role: to}
  taxi-leaveat: {kind: time, role: leave}
  taxi-arriveby: {kind: time, role: arrive}
aliases:
  guesthouse: [guest house]
  bnb: [bed and breakfast, b and b]
  train: [railway, rail]
generic: [hotel, guesthouse, bnb, restaurant, bar, train]
vocabulary: [taxi, car, vehicle, driver, lift, model, colour, cambridge, restaurant, hotel]
results: [black, white, red, yellow, blue, grey, gray, audi, bmw, ford, honda, lexus, skoda, tesla, toyota, volkswagen, volvo]

# Model-written, with invented names. A small model is shown those whose slots are nearest to the dialogue's.
examples:
  - dialogue:
      - user: Please book me a taxi to Quillfeather Hall.
      - system: Where from, and when?
      - user: From Brindlewick Bakery. I want to leave after 09:20.
    slots:
      taxi-departure: Brindlewick Bakery
      taxi-destination: Quillfeather Hall
      taxi-leaveat: 09:20
    query: I need a taxi from Brindlewick Bakery to Quillfeather Hall, leaving after 09:20.
  - dialogue:
      - user: I want to leave Osprey Wharf at 18:40 by taxi.
      - system: Where are you going?
      - user: I am going to Tamberlane Library.
    slots:
      taxi-departure: Osprey Wharf
      taxi-destination: Tamberlane Library
      taxi-leaveat: 18:40
    query: I need a taxi from Osprey Wharf to Tamberlane Library, leaving at 18:40.
  - dialogue:
      - user: Can I get a taxi from Fennimore Lodge?
      - system: Where to, and when?
      - user: To Zellwood Arcade. I must arrive by 14:10.
    slots:
      taxi-departure: Fennimore Lodge
      taxi-destination: Zellwood Arcade
      taxi-arriveby: 14:10
    query: I need a taxi from Fennimore Lodge to Zellwood Arcade, arriving by 14:10.
  - dialogue:
      - user: I have to arrive at Marrowgate Pavilion by 07:50, so I need a taxi.
      - system: Where should it pick you up?
      - user: Pick me up at Dunlin Cottage.
    slots:
      taxi-departure: Dunlin Cottage
      taxi-destination: Marrowgate Pavilion
      taxi-arriveby: 07:50
    query: I need a taxi from Dunlin Cottage to Marrowgate Pavilion, arriving by 07:50.
  - dialogue:
      - user: I would like a taxi from Pellucid Baths to Harrowmere Farm.
      - system: At what time?
      - user: I want to leave after 11:05 and arrive by 11:55.
    slots:
      taxi-departure: Pellucid Baths
      taxi-destination: Harrowmere Farm
      taxi-leaveat: 11:05
      taxi-arriveby: 11:55
    query: I need a taxi from Pellucid Baths to Harrowmere Farm, leaving after 11:05 and arriving by 11:55.
  - dialogue:
      - user: Book a taxi to Wrenfold Studio, please.
      - system: Where will you leave from?
      - user: From Cobblewick Market.
    slots:
      taxi-departure: Cobblewick Market
      taxi-destination: Wrenfold Studio
    query: I need a taxi from Cobblewick Market to Wrenfold Studio.
  - dialogue:
      - user: I am looking for a taxi from Larkspindle Inn.
      - system: When would you like to leave?
      - user: I want to leave after 20:25.
    slots:
      taxi-departure: Larkspindle Inn
      taxi-leaveat: 20:25
    query: I need a taxi from Larkspindle Inn, leaving after 20:25.
  - dialogue:
      - user: Get me a taxi to Vantry Observatory.
      - system: When do you need to arrive?
      - user: I need to arrive by 16:35.
    slots:
      taxi-destination: Vantry Observatory
      taxi-arriveby: 16:35
    query: I need a taxi to Vantry Observatory, arriving by 16:35.
