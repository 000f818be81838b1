# The built-in domains beyond the paper's three, in one job.
#
#   toqb fetch sgd multiwoz22 taskmaster4
#   toqb run configs/runs/expansion.yaml --model NAME --output out/expansion
#
# `cooking` is not listed, because its corpus cannot be fetched and it takes every dialogue that it is given.
domains:
  # SGD
  - alarms
  - appointments
  - banking
  - buses
  - calendar
  - cars
  - events
  - flights
  - homes
  - hotels
  - media
  - movies
  - music
  - restaurants
  - rides
  - sights
  - weather
  # MultiWOZ 2.2
  - cambridge_attraction
  - cambridge_hotel
  - cambridge_restaurant
  - cambridge_train
  # Taskmaster-4
  - coffee
