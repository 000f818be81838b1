extends: _requests
description: Lights, appliances, heating, locks and blinds (drawn from a schema)

slots:
  device: choice
  room: choice
  door: choice
  color: choice
  brightness: {kind: count, cues: [percent]}
  temperature: {kind: count, cues: [degree]}
attributes:
  room:
    values: [kitchen, living room, bedroom, guest room, dining room, study, hallway, basement, nursery, attic, playroom]
  door: {values: [front door, back door, side door, patio door, garage door, garden gate, cellar door]}
  color: {values: [red, blue, green, purple, orange, pink, yellow, warm white, teal]}
  brightness:
    values: [10 percent, 20 percent, 25 percent, 35 percent, 40 percent, 50 percent, 65 percent, 75 percent, 90 percent]
    frames: [to _, at _, _ brightness, brightness of _]
  temperature:
    values: [62 degrees, 64 degrees, 65 degrees, 67 degrees, 68 degrees, 70 degrees, 71 degrees, 72 degrees, 74 degrees]
    bare: true
    frames: [to _, at _, it _, that _, be _, of _, _ in]
aliases:
  tv: [television]
  air conditioner: [ac, a/c, air con]
  living room: [lounge]
  blinds: [shades]
  coffee maker: [coffee machine]
vocabulary: [set, smart, schedule, house, home]

intents:
  turn_on:
    description: switch the device on
    mood: command
    asks: [turn ... on, switch ... on, put ... on, power ... on, flip ... on, flick ... on, power ... up, fire ... up,
           start, activate, want ... on, need ... on, like ... on, have ... on, get ... on, come on, get ... going,
           get ... running, "on, please", run the]
    vocabulary: [turn, switch]
    required: [device]
    optional: [room, time]
    cases: &appliances
      - {device: [lights, lamp, fan, heater, air conditioner, air purifier, humidifier, speaker]}
      - {device: [tv], room: [living room, bedroom, guest room, playroom]}
      - {device: [dishwasher, coffee maker, oven, washing machine, dryer, sprinklers, porch light], room: []}
  turn_off:
    description: switch the device off
    mood: command
    asks: [turn ... off, switch ... off, shut ... off, power ... off, flip ... off, flick ... off, shut ... down,
           power ... down, stop the, stop my, kill, cut, "off, please", deactivate, want ... off, need ... off, like ... off, have ... off, go off]
    vocabulary: [turn, switch]
    required: [device]
    optional: [room, time]
    cases: *appliances
  set_brightness:
    description: set how bright the lights are
    mood: command
    asks: [set, dim, lower, raise, brighten, change, adjust, put, turn, bring, make, want, like, need]
    about: [lights, brightness]
    vocabulary: [level, down]
    required: [room, brightness]
    optional: [time]
  set_color:
    description: change the color of the lights
    mood: command
    asks: [set, change, turn, switch, make, want, like, need]
    about: [lights]
    vocabulary: [color, glow]
    required: [room, color]
    optional: [time]
  set_temperature:
    description: set the thermostat
    mood: command
    asks: [set, change, adjust, put, turn, bring, make, make it, keep, get, lower, raise, warm, cool, want, like, need]
    vocabulary: [thermostat, temperature, temp, heat, fahrenheit, down]
    required: [temperature]
    optional: [room, time]
  lock:
    description: lock the door
    mood: command
    asks: [lock, secure, bolt]
    required: [door]
    optional: [time]
  unlock:
    description: unlock the door
    mood: command
    asks: [unlock, unbolt]
    required: [door]
    optional: [time]
  open_blinds:
    description: open the blinds
    mood: command
    asks: [open, raise, pull ... up, roll ... up]
    about: [blinds]
    required: [room]
    optional: [time]
  close_blinds:
    description: close the blinds
    mood: command
    asks: [close, shut, draw, lower, pull ... down, roll ... down]
    about: [blinds]
    required: [room]
    optional: [time]
  check_temperature:
    description: ask what the temperature is now
    asks: [what's ... temperature, what ... temperature, what's ... temp, how warm, how cold, how hot,
           check ... temperature, tell ... temperature, know ... temperature, give ... temperature, how many degrees,
           "temperature, please"]
    vocabulary: [reading, check, thermostat, down, inside]
    barred: [was, should, will]
    required: [room]

# Model-written. A small model is shown those whose intent and slots are nearest to the item's.
examples:
  - {meaning: "turn_on(device[radio])", query: Turn on the radio.}
  - {meaning: "turn_on(device[projector], room[den])", query: "Can you switch on the projector in the den?"}
  - {meaning: "turn_on(device[kettle], room[pantry], time[7:05 am])", query: Please turn on the kettle in the pantry at 7:05 am.}
  - {meaning: "turn_off(device[printer], time[9:25 pm])", query: Turn off the printer at 9:25 pm.}
  - {meaning: "turn_off(device[radio], room[workshop])", query: I need you to switch off the radio in the workshop.}
  - {meaning: "turn_off(device[projector], room[den], time[11:10 pm])", query: "Could you turn off the projector in the den at 11:10 pm?"}
  - {meaning: "set_brightness(room[den], brightness[45 percent])", query: Set the den lights to 45 percent.}
  - {meaning: "set_brightness(room[library], brightness[15 percent], time[8:20 pm])", query: "Can you set the library lights to 15 percent at 8:20 pm?"}
  - {meaning: "set_color(room[workshop], color[amber])", query: Make the workshop lights amber.}
  - {meaning: "set_color(room[den], color[violet], time[6:50 pm])", query: Please change the den lights to violet at 6:50 pm.}
  - {meaning: "set_temperature(temperature[66 degrees])", query: I'd like the thermostat set to 66 degrees.}
  - {meaning: "set_temperature(temperature[69 degrees], room[library], time[5:35 am])", query: Set the temperature in the library to 69 degrees at 5:35 am.}
  - {meaning: "lock(door[shed door])", query: Lock the shed door.}
  - {meaning: "lock(door[balcony door], time[10:05 pm])", query: "Could you lock the balcony door at 10:05 pm?"}
  - {meaning: "unlock(door[balcony door])", query: Please unlock the balcony door.}
  - {meaning: "unlock(door[shed door], time[8:25 am])", query: I need you to unlock the shed door at 8:25 am.}
  - {meaning: "open_blinds(room[library])", query: "Can you open the blinds in the library?"}
  - {meaning: "open_blinds(room[den], time[6:55 am])", query: Open the den blinds at 6:55 am.}
  - {meaning: "close_blinds(room[workshop])", query: Close the blinds in the workshop.}
  - {meaning: "close_blinds(room[library], time[7:40 pm])", query: Please close the library blinds at 7:40 pm.}
  - {meaning: "check_temperature(room[den])", query: "What's the temperature in the den?"}
  - {meaning: "check_temperature(room[workshop])", query: Tell me how warm it is in the workshop.}
