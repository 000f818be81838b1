extends: _requests
description: Directions, travel times, traffic and places nearby (drawn from a schema)

slots:
  origin: {kind: name, role: from}
  destination: {kind: name, role: to}
  stop: name
  mode: {kind: choice, implies: [by, using, via]}
  avoid: choice
  arrive_by: {kind: time, role: arrive}
  leave_at: {kind: time, role: leave}
  category: choice
  radius: {kind: count, cues: [mile], implies: [radius]}
  road: name
  person: name
attributes:
  # The places are invented.
  origin:
    values: &places [Alderbrook Station, Birchmont Airport, Corvane Museum, Dovetail Market, Elmsworth Hospital,
                     Foxglove Park, Gullhaven Pier, Hartwell Stadium, Ironwood Library, Juniper Mall, Kestrel University,
                     Lindenow Zoo, 48 Marlpit Road, 210 Norcott Avenue]
    frames: [from _, starting at _, leaving _, between _, I'm at _, I am at _]
  destination:
    values: *places
    frames: [to _, for _, reach _, arrive at _, be at _, get _, is _, eta at _, and _, toward _, towards _]
  stop:
    values: *places
    frames: [via _, through _, by way of _, a stop at _, stop at _, stop by _, stop off at _, passing _, _ as a stop]
  mode: {values: [car, bike, foot, bus, train]}
  avoid:
    values: [tolls, highways, ferries]
    frames: [avoid _, avoid any _, avoid all _, no _, without _, without any _, without using _, without taking _,
             skip _, stay off _, keep me off _, steer clear of _]
  arrive_by:
    values: &times [7:45 am, 8:30 am, 9 am, 10:15 am, 11 am, 12:30 pm, 2 pm, 3:20 pm, 5 pm, 6:30 pm, 7:15 pm, 9 pm]
    frames: [by _, before _, arrive at _, arrive for _, _ arrival]
  leave_at: {values: *times, frames: [at _, if I leave at _, _ departure]}
  category:
    values: [gas station, pharmacy, coffee shop, parking garage, atm, grocery store, charging station, car wash, bakery]
  radius: {values: [2 miles, 3 miles, 5 miles, 10 miles, 15 miles], frames: [within _, in _, under _, less than _, _ radius]}
  road: {values: [Route 19, Marlpit Road, Norcott Avenue, Oakhollow Bridge, Pennant Expressway, Quarry Tunnel]}
  person: {values: [Amara, Bastian, Chiara, Devika, Emeka, Farid, Greta, Hiroshi], frames: [with _, to _, send _, let _, tell _, text _]}
aliases:
  car: [driving]
  bike: [bicycle, cycling]
  foot: [walking]
  tolls: [toll roads]
  highways: [freeways, motorways]
  gas station: [petrol station]
  coffee shop: [cafe]
  eta: [arrival time, estimated time of arrival, estimated arrival time]
vocabulary: [route, trip, travel, journey]

intents:
  get_directions:
    description: ask for directions
    asks: [directions, navigate, navigation, route, take me, get me, guide me, how to get,
           how do i, how can i, way to, way from, the way, need to get, want to get, like to get, help me get]
    vocabulary: [find, plan, start, best, map, pull up]
    required: [destination]
    optional: [origin, mode, avoid, stop, arrive_by]
    cases:
      - {mode: [car]}
      - {mode: [bike, foot, bus, train], avoid: [], stop: []}
  travel_time:
    description: ask how long the journey takes
    asks: [how long, how much time, travel time, how many minutes]
    vocabulary: [estimate, check, ride, find out]
    required: [destination]
    optional: [origin, mode, leave_at]
  distance:
    description: ask how far it is
    asks: [how far, distance, how many miles]
    vocabulary: [away, check, find out]
    required: [destination]
    optional: [origin]
  find_nearby:
    description: find a place of this kind nearby
    asks: [find, search, locate, where, where's, look for, show, is there, are there, need, any]
    vocabulary: [near, nearby, nearest, closest, close, close by, around, area]
    required: [category]
    optional: [radius]
  check_traffic:
    description: ask about the traffic
    asks: [traffic, congestion, congested, backed up, delays]
    vocabulary: [check, how's, what's, conditions, report, update, bad, heavy, expect]
    required: [road]
    optional: [time]
  share_eta:
    description: send someone your time of arrival
    mood: command
    asks: [share, send, text, let ... know, tell]
    about: [eta, when i'll arrive, when i will arrive]
    required: [person]
    optional: [destination]

# Model-written, with invented names. A small model is shown those whose intent and slots are nearest to the item's.
examples:
  - {meaning: "get_directions(destination[Quillfeather Hall])", query: Take me to Quillfeather Hall.}
  - {meaning: "get_directions(destination[Osprey Wharf], origin[Wrenfold Studio], mode[tram])", query: "How do I get to Osprey Wharf from Wrenfold Studio by tram?"}
  - {meaning: "get_directions(destination[Vantry Observatory], avoid[tunnels], stop[Dunlin Cottage])", query: "Navigate to Vantry Observatory via Dunlin Cottage, avoiding tunnels."}
  - {meaning: "get_directions(destination[Zellwood Arcade], mode[scooter], arrive_by[4:10 pm])", query: "I need directions to Zellwood Arcade by scooter, arriving by 4:10 pm."}
  - {meaning: "get_directions(destination[Pellucid Baths], origin[Osprey Wharf], mode[van], avoid[bridges], stop[Quillfeather Hall], arrive_by[8:05 am])", query: "Give me directions to Pellucid Baths from Osprey Wharf by van, avoiding bridges, via Quillfeather Hall, arriving by 8:05 am."}
  - {meaning: "travel_time(destination[Dunlin Cottage])", query: "How long does it take to get to Dunlin Cottage?"}
  - {meaning: "travel_time(destination[Wrenfold Studio], origin[Pellucid Baths], mode[tram], leave_at[1:25 pm])", query: "How long is the trip to Wrenfold Studio from Pellucid Baths by tram, leaving at 1:25 pm?"}
  - {meaning: "distance(destination[Zellwood Arcade])", query: "How far is it to Zellwood Arcade?"}
  - {meaning: "distance(destination[Osprey Wharf], origin[Vantry Observatory])", query: Tell me the distance to Osprey Wharf from Vantry Observatory.}
  - {meaning: "find_nearby(category[florist])", query: "Where is the nearest florist?"}
  - {meaning: "find_nearby(category[laundromat], radius[4 miles])", query: Find a laundromat within 4 miles.}
  - {meaning: "check_traffic(road[Tamberlane Street])", query: "How is the traffic on Tamberlane Street?"}
  - {meaning: "check_traffic(road[Fennimore Causeway], time[5:40 pm])", query: "What will the traffic be like on Fennimore Causeway at 5:40 pm?"}
  - {meaning: "share_eta(person[Odalys])", query: Share my ETA with Odalys.}
  - {meaning: "share_eta(person[Tobiah], destination[Quillfeather Hall])", query: Please send Tobiah my ETA to Quillfeather Hall.}
