extends: _sgd
description: Listing and setting alarms (SGD)
select:
  services: [Alarm_*]

slots:
  new_alarm_time: time
  new_alarm_name: {kind: name, only_if_said: true}
  alarm_time: result
  alarm_name: result
vocabulary: [alarm, label, title, create, existing]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: Which alarms do I have?
      - system: One, at 6 am.
      - user: Add one for 4:35 pm called Quince jam.
    slots:
      new_alarm_time: 4:35 pm
      new_alarm_name: Quince jam
    query: I need to see my alarms and add one for 4:35 pm called Quince jam.
  - dialogue:
      - user: I want a new alarm.
      - system: For what time?
      - user: For 9:20 am.
    slots:
      new_alarm_time: 9:20 am
    query: I need a new alarm for 9:20 am.
