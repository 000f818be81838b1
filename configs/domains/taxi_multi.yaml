extends: _cambridge
description: Booking a taxi along with a hotel, a restaurant, an attraction or a train (MultiWOZ 2.2)
label: call_taxi_multitask
select:
  services: [taxi]
  others: required
prompt:
  preprocess: user

# Model-written, with invented names. A small model is shown those whose slots are nearest to the dialogue's.
examples:
  - dialogue:
      - user: I am looking for a cheap Georgian restaurant in the north.
      - system: Quillfeather Kitchen is one. Shall I book it?
      - user: Yes, for 9 people at 18:40 on Friday.
      - system: It is booked.
      - user: I also need a taxi from Osprey Wharf to the restaurant, arriving by 18:40.
    slots:
      restaurant-pricerange: cheap
      restaurant-food: Georgian
      restaurant-area: north
      restaurant-bookpeople: 9
      restaurant-booktime: 18:40
      restaurant-bookday: Friday
      taxi-departure: Osprey Wharf
      taxi-arriveby: 18:40
    query: I need a cheap Georgian restaurant in the north for 9 people at 18:40 on Friday. I need a taxi from Osprey Wharf to the restaurant, arriving by 18:40.
  - dialogue:
      - user: I want a 3 star guesthouse in the east with parking.
      - system: Fennimore Lodge has rooms.
      - user: Book it for 2 people for 6 nights from Monday.
      - system: It is booked.
      - user: I also want a taxi from the guesthouse to Zellwood Arcade, leaving after 09:20.
    slots:
      hotel-stars: 3
      hotel-type: guesthouse
      hotel-area: east
      hotel-parking: yes
      hotel-bookpeople: 2
      hotel-bookstay: 6
      hotel-bookday: Monday
      taxi-destination: Zellwood Arcade
      taxi-leaveat: 09:20
    query: I need a 3 star guesthouse in the east with parking for 2 people for 6 nights from Monday. I need a taxi from the guesthouse to Zellwood Arcade, leaving after 09:20.
  - dialogue:
      - user: Can you find me an expensive hotel with wifi?
      - system: I suggest the Larkspindle.
      - user: Good. I also want a table at Brindlewick Bistro for 4 people at 12:10 on Sunday.
      - system: It is booked.
      - user: And a taxi from the hotel to the restaurant, arriving by 12:10.
    slots:
      hotel-pricerange: expensive
      hotel-internet: yes
      restaurant-name: Brindlewick Bistro
      restaurant-bookpeople: 4
      restaurant-booktime: 12:10
      restaurant-bookday: Sunday
      taxi-arriveby: 12:10
    query: I need an expensive hotel with wifi. I need a table at Brindlewick Bistro for 4 people at 12:10 on Sunday. I need a taxi from the hotel to the restaurant, arriving by 12:10.
  - dialogue:
      - user: Is there a museum in the west?
      - system: Yes, the Tamberlane Collection.
      - user: I also want a moderate Basque restaurant in the south.
      - system: Try Dunlin Cellar.
      - user: I need a taxi from the museum to the restaurant, leaving at 16:35.
    slots:
      attraction-type: museum
      attraction-area: west
      restaurant-pricerange: moderate
      restaurant-food: Basque
      restaurant-area: south
      taxi-leaveat: 16:35
    query: I need a museum in the west. I need a moderate Basque restaurant in the south. I need a taxi from the museum to the restaurant, leaving at 16:35.
