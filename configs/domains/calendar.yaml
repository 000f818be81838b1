extends: _sgd
description: Checking a calendar and adding an event to it (SGD)
select:
  services: [Calendar_*]

slots:
  event_date: {kind: date, several: true}
  # What the calendar already holds is the system's answer.
  event_name: {kind: name, only_if_said: true}
  event_location: {kind: name, only_if_said: true}
  event_time: {kind: time, only_if_said: true}
  available_*: result
generic: [appointment]
vocabulary: [calendar, event, appointment, free, agenda, title, label]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: When am I free on March 21st?
      - system: From 9 am to 5 pm.
      - user: Add Quince tasting at 58 Osprey Wharf at 2:10 pm.
    slots:
      event_date: March 21st
      event_name: Quince tasting
      event_location: 58 Osprey Wharf
      event_time: 2:10 pm
    query: I need to add Quince tasting at 58 Osprey Wharf to my calendar on March 21st at 2:10 pm.
  - dialogue:
      - user: What is on my calendar?
      - system: For which day?
      - user: For March 17th.
    slots:
      event_date: March 17th
    query: I need to see my calendar for March 17th.
