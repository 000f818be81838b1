extends: _sgd
description: Finding a stylist, dentist, doctor or therapist and booking a visit (SGD)
select:
  services: [Services_*]

slots:
  stylist_name: {kind: name, implies: [salon, stylist, hair]}
  dentist_name: {kind: name, implies: [dentist, dental]}
  doctor_name: {kind: name, implies: doctor}
  therapist_name: {kind: name, implies: therapist}
  city: name
  type: choice
  appointment_date: date
  appointment_time: time
  is_unisex: {kind: flag, cues: unisex}
  offers_cosmetic_services: {kind: flag, cues: cosmetic}
aliases:
  unisex: [men and women]
  gp: [general practitioner]
  ent: [ent specialist]
  counselor: [counsellor]
  salon: [hair salon]
generic: [dr, md, dds, salon]
vocabulary: [appointment, office, specialist, specialize]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: Find me a dentist in Harrowmere.
      - system: Dr. Dunlin works there.
      - user: Book a visit on March 21st at 2:10 pm.
    slots:
      city: Harrowmere
      appointment_date: March 21st
      appointment_time: 2:10 pm
    query: I need an appointment with a dentist in Harrowmere on March 21st at 2:10 pm.
  - dialogue:
      - user: I want an appointment at Larkspindle Studio.
      - system: When?
      - user: On March 17th at 9:20 am.
    slots:
      stylist_name: Larkspindle Studio
      appointment_date: March 17th
      appointment_time: 9:20 am
    query: I need an appointment at Larkspindle Studio on March 17th at 9:20 am.
