# What the domains that draw a user's requests from a schema share.
task: meanings
voice: request
count: 500

slots:
  time: time
  date: date
attributes:
  time:
    values: [5:45 am, 6 am, 6:30 am, 7:15 am, 8 am, 8:40 am, 9:30 am, 10 am, 11:20 am, 12:30 pm, 1 pm, 2:15 pm, 3 pm,
             3:45 pm, 4:30 pm, 5 pm, 6:10 pm, 7 pm, 7:30 pm, 8:45 pm, 9 pm, 10:30 pm]
  date:
    values: [today, tomorrow, Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday, next Monday,
             next Thursday, January 12, March 3, April 21, June 9, August 30, October 17, November 5]

aliases:
  30 minutes: [half an hour, a half hour, half-hour]
  60 minutes: [an hour, one hour]
  90 minutes: [an hour and a half]
  120 minutes: [two hours]
  # In a dialogue about a journey, this says when to arrive.
  make that: [make it]
