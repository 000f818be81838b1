extends: _requests
description: Workouts, meals, water, weight, goals and medication (drawn from a schema)

slots:
  activity: choice
  duration: {kind: count, cues: [minute], implies: [long, lasting]}
  distance: {kind: count, cues: [mile]}
  food: choice
  meal: choice
  water: {kind: count, cues: [ounce]}
  weight: {kind: count, cues: [pound]}
  steps: {kind: count, cues: [step]}
  metric: choice
  period: choice
  medication: choice
attributes:
  duration: {values: [10 minutes, 15 minutes, 20 minutes, 25 minutes, 30 minutes, 40 minutes, 45 minutes, 50 minutes]}
  distance: {values: [2 miles, 3 miles, 4 miles]}
  water: {values: [8 ounces, 10 ounces, 12 ounces, 16 ounces, 20 ounces, 24 ounces, 32 ounces]}
  weight: {values: [118 pounds, 127 pounds, 139 pounds, 146 pounds, 158 pounds, 164 pounds, 177 pounds, 192 pounds, 213 pounds]}
  steps:
    values: [5000 steps, 6000 steps, 7500 steps, 8000 steps, 9000 steps, 10000 steps, 12000 steps, 15000 steps]
    bare: true
  metric: {values: [heart rate, step count, sleep score, blood pressure, calories burned, active minutes]}
  period: {values: [today, yesterday, this week, last week, this month, last month]}
  medication: {values: [vitamin D, iron supplement, allergy pill, antibiotic, fish oil, multivitamin, thyroid medication]}
aliases:
  run: [ran, jog]
  swim: [swam]
  pound: [lbs]
  bike ride: [cycling, biking]
  strength training: [weight training, weightlifting]
  workout: [work out]
  step count: [number of steps]
  how many step count: [how many steps]
vocabulary: [new]

intents:
  start_workout:
    description: start tracking a workout now
    mood: command
    asks: [start, begin, kick off, launch]
    vocabulary: [workout, session, tracking]
    barred: [in ... minutes]
    required: [activity]
    optional: [duration, distance]
    cases:
      - {activity: [run, walk, bike ride, hike], duration: []}
      - {activity: &activities [run, walk, bike ride, swim, yoga, pilates, rowing, strength training], distance: []}
  log_workout:
    description: record a workout that is over
    mood: command
    asks: &log [log, record, add, note, enter, save, track, put ... down, write ... down]
    vocabulary: [workout, session, went, finished, completed, activity, from]
    required: [activity, duration]
    optional: [distance, period]
    cases:
      - {activity: [run], duration: [30 minutes, 35 minutes, 40 minutes], period: &recently [today, yesterday]}
      - {activity: *activities, distance: [], period: *recently}
  log_meal:
    description: record what you ate
    mood: command
    asks: *log
    vocabulary: [ate, food, diary, meal, journal]
    required: [food]
    optional: [meal, period]
    cases:
      - {food: [oatmeal, scrambled eggs, yogurt, pancakes, a bagel], meal: [breakfast], period: *recently}
      - {food: [chicken salad, lentil soup, grilled salmon, a turkey sandwich, fried rice], meal: [lunch, dinner], period: *recently}
      - {food: [an apple, almonds, a protein bar, a banana], meal: [snack], period: *recently}
  log_water:
    description: record water that you drank
    mood: command
    asks: *log
    about: [water]
    vocabulary: [drank, intake]
    required: [water]
    optional: [period]
    cases: [{period: *recently}]
  log_weight:
    description: record your weight
    mood: command
    asks: [log, record, note, enter, save, update, put ... down]
    about: [weight, weigh]
    required: [weight]
    optional: [period]
    cases: [{period: *recently}]
  set_step_goal:
    description: set a daily goal for steps
    mood: command
    asks: [set, change, update, make, adjust, want, like]
    about: [goal, target]
    vocabulary: [step, daily, a day, per day, each day]
    required: [steps]
  check_metric:
    description: ask for a reading from your health data
    asks: [what, what's, how, how's, show, tell, check, give, see, know, pull up, look up, how many]
    vocabulary: [data, reading, stats, look, so far, from]
    required: [metric]
    optional: [period]
  medication_reminder:
    description: ask to be reminded to take it
    mood: command
    asks: [remind me, ping me, nudge me, set ... reminder, create ... reminder, add ... reminder, need ... reminder, like ... reminder,
           want ... reminder, be reminded, don't let me forget]
    required: [medication, time]
    optional: [date]

# Model-written. A small model is shown those whose intent and slots are nearest to the item's.
examples:
  - {meaning: "start_workout(activity[boxing])", query: Start a boxing workout.}
  - {meaning: "start_workout(activity[tennis], duration[55 minutes])", query: "Can you start a tennis workout for 55 minutes?"}
  - {meaning: "start_workout(activity[skate], distance[7 miles])", query: I want to start a 7 mile skate.}
  - {meaning: "log_workout(activity[boxing], duration[18 minutes])", query: Log 18 minutes of boxing.}
  - {meaning: "log_workout(activity[skate], duration[55 minutes], distance[7 miles], period[yesterday])", query: Please log a skate of 55 minutes and 7 miles for yesterday.}
  - {meaning: "log_meal(food[mushroom risotto])", query: Add mushroom risotto to my food diary.}
  - {meaning: "log_meal(food[waffles], meal[brunch], period[today])", query: "Can you log waffles for brunch today?"}
  - {meaning: "log_water(water[14 ounces])", query: Log 14 ounces of water.}
  - {meaning: "log_water(water[18 ounces], period[yesterday])", query: Please record 18 ounces of water for yesterday.}
  - {meaning: "log_weight(weight[151 pounds])", query: Record my weight as 151 pounds.}
  - {meaning: "log_weight(weight[183 pounds], period[today])", query: "Could you log my weight as 183 pounds for today?"}
  - {meaning: "set_step_goal(steps[11000 steps])", query: Set my daily goal to 11000 steps.}
  - {meaning: "set_step_goal(steps[6500 steps])", query: I'd like to change my goal to 6500 steps.}
  - {meaning: "check_metric(metric[oxygen level])", query: "What is my oxygen level?"}
  - {meaning: "check_metric(metric[stress level], period[last week])", query: Show me my stress level for last week.}
  - {meaning: "medication_reminder(medication[magnesium], time[9:15 pm])", query: Remind me to take my magnesium at 9:15 pm.}
  - {meaning: "medication_reminder(medication[zinc tablet], time[7:50 am], date[July 8])", query: "Can you remind me to take my zinc tablet at 7:50 am on July 8?"}
