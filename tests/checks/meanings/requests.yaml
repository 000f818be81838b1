# Model-written and model-labelled requests, one a line. The checks were developed on these.
home_automation:
  turn_on(device[fan], room[bedroom], time[7 pm]):
    right: |
      At 7 pm, turn the bedroom fan on.
      Could you switch on the fan in the bedroom at 7:00 PM?
      I'd like the fan in my bedroom turned on at 7 p.m.
      Hey, get the bedroom fan going at seven in the evening, would you?
      Please have the bedroom fan come on at 19:00.
      Would you mind flipping on the bedroom fan at 7pm?
    wrong: |
      Turn off the bedroom fan at 7 pm.
      Turn the fan on the bedroom shelf off at 7 pm.
      Don't turn on the bedroom fan at 7 pm.
      Turn on the bedroom fan at 7 am.
      Turn on the bedroom fan at 7.
      Turn on the bedroom fan until 7 pm.
      Turn on the bedroom fan at 7 pm every day.
      Turn on the bedroom fan at 7 pm tomorrow.
      Turn on the bedroom fan and lights at 7 pm.
      Did you turn on the bedroom fan at 7 pm?
      I turned on the bedroom fan at 7 pm.
      Sure, I'll turn on the bedroom fan at 7 pm.
      Turning on the bedroom fan at 7 pm.
      How do I turn on the bedroom fan at 7 pm?
      Turn on the bedroom fan at 7 pm, then turn it off.
      Remind me to turn on the bedroom fan at 7 pm.
      Turn on the guest room fan at 7 pm.
      I want the bedroom fan off at 7 pm.
      Is the bedroom fan going to come on at 7 pm?
      I need to know when you turn on the bedroom fan at 7 pm.
      The bedroom fan will come on at 7 pm.
      You need to turn on your bedroom fan at 7 pm.
  turn_off(device[porch light]):
    right: |
      Kill the porch light.
      Can you shut the porch light off for me?
      I need the porch light switched off, please.
      Porch light off, please.
    wrong: |
      Turn on the porch light.
      Turn the porch light down.
      Is the porch light off?
      Turn off all the lights.
      Never turn off the porch light.
      Stop turning off the porch light.
  set_temperature(temperature[68 degrees], room[study]):
    right: |
      Make it 68 degrees in the study.
      Set the study thermostat to 68°F.
      I want the study at sixty-eight degrees.
      Can you set the temperature in the study to 68?
    wrong: |
      Raise the study temperature by 68 degrees.
      Is it 68 degrees in the study?
      Set the study to 86 degrees.
      Set the study lights to 68 percent.
      Keep the study below 68 degrees.
      I want to know if it is 68 degrees in the study.
  lock(door[back door]):
    right: |
      Lock up the back door.
      Please make sure the back door is locked.
    wrong: |
      Unlock the back door.
      Is the back door locked?
      Lock the front door.
      The back door is locked.
      Can you tell me is the back door locked?
  set_brightness(room[kitchen], brightness[40 percent]):
    right: |
      Dim the kitchen lights to 40%.
      Kitchen lights to 40 percent, please.
      Could you set the brightness in the kitchen to forty percent?
    wrong: |
      Dim the kitchen lights by 40%.
      Set the kitchen lights to 40 percent and make them blue.
      Set the kitchen blinds to 40 percent.
  turn_on(device[air purifier], room[nursery]):
    right: |
      I'd love it if you could start the air purifier in the nursery.
      Hey, can we get the nursery air purifier turned on?
      In the nursery, switch the air purifier on.
      Go ahead and power up the nursery's air purifier.
    wrong: |
      Power down the nursery air purifier.
      I want the air purifier in the nursery to stay off.
      Turn on the humidifier in the nursery.
      I need a new air purifier to put on the nursery.
      Can you turn on the air purifier in the nursery for an hour?
  set_color(room[hallway], color[teal], time[8:45 pm]):
    right: |
      At 8:45 pm, turn the hallway lights teal.
      I want the lights in the hallway to go teal at a quarter to nine in the evening.
      Could you switch the hallway lighting to teal at 8:45 PM?
    wrong: |
      Change the hallway lights from teal at 8:45 pm.
      Turn off the teal hallway lights at 8:45 pm.
      Turn on the hallway lights at 8:45 pm.
      Make the hallway lights teal at 8:15 pm.
  close_blinds(room[attic], time[6 am]):
    right: |
      Draw the attic blinds at 6 am.
      At 6 in the morning, please lower the shades in the attic.
      Can you make sure the attic blinds are closed at 6 am?
    wrong: |
      Raise the attic blinds at 6 am.
      Close the attic window at 6 am.
      Close the attic blinds halfway at 6 am.
      The attic blinds close at 6 am.
  check_temperature(room[basement]):
    right: |
      How cold is it down in the basement?
      I'd like to know the current temperature in the basement.
      Basement temperature, please.
    wrong: |
      Set the temperature in the basement.
      What was the temperature in the basement?
      What should the temperature be in the basement?
  unlock(door[garage door], time[3 pm]):
    right: |
      I need the garage door unlocked at 3 pm.
      When it's 3 pm, unlock the garage door.
    wrong: |
      Keep the garage door unlocked until 3 pm.
      Who unlocked the garage door at 3 pm?
      I have unlocked the garage door for you at 3 pm.
  turn_off(device[heater], room[guest room], time[10:30 pm]):
    right: |
      Shut off the guest room heater at 10:30 pm.
      Would you be able to turn the heater in the guest room off at 10:30 tonight?
      I want the guest room heater to switch off at 10:30 PM.
      At 10:30 p.m., please power down the heater in the guest room.
    wrong: |
      Switch the guest room heater on at 10:30 pm.
      Turn off the guest room heater at 10:30 am.
      Turn off the heater at 10:30 pm.
      Okay, the guest room heater is set to turn off at 10:30 pm.
      Turn down the guest room heater at 10:30 pm.
  open_blinds(room[dining room]):
    right: |
      Hey, open up the dining room blinds.
      Could I get the blinds in the dining room opened?
      Let some light in and raise the dining room blinds.
    wrong: |
      Shut the dining room blinds.
      Are the dining room blinds open?
      Open the dining room and kitchen blinds.
  set_temperature(temperature[71 degrees], time[6:30 am]):
    right: |
      Set the thermostat to 71 degrees at 6:30 am.
      I'd like the house at 71 degrees at 6:30 in the morning.
      At 6:30 am, bring the temperature up to 71 degrees.
    wrong: |
      Set the thermostat to 71 degrees on weekdays at 6:30 am.
      Set the oven to 71 degrees at 6:30 am.
      Will it be 71 degrees at 6:30 am?
productivity:
  create_event(event[code review], date[Friday], time[2 pm], person[Greta], duration[30 minutes]):
    right: |
      Set up a 30-minute code review with Greta this Friday at 2 pm.
      Can you put a half-hour code review with Greta on my calendar for Friday at 2 PM?
      On Friday at 2pm I need a code review scheduled with Greta, 30 minutes long.
    wrong: |
      Cancel the 30-minute code review with Greta on Friday at 2 pm.
      Schedule a 30-minute code review with Greta next Friday at 2 pm.
      Schedule a 30-hour code review with Greta on Friday at 2 pm.
      Schedule a 30-minute code review without Greta on Friday at 2 pm.
      Schedule a 30-minute code review with Greta and Lars on Friday at 2 pm.
      Schedule a 30-minute code review with Greta before Friday at 2 pm.
      Move the 30-minute code review with Greta to Friday at 2 pm.
  move_event(event[sales call], new_date[Monday], time[10 am]):
    right: |
      Push the sales call to Monday at 10 am.
      Could you reschedule my sales call for 10 am on Monday?
    wrong: |
      Move the sales call from Monday at 10 am.
      Move Monday's sales call to 10 am.
      Schedule a sales call for Monday at 10 am.
  set_reminder(task[renew my passport], time[9:30 am], date[March 3]):
    right: |
      Remind me on March 3rd at 9:30 am to renew my passport.
      I need a reminder to renew my passport at 9:30 in the morning on the 3rd of March.
    wrong: |
      Renew my passport on March 3 at 9:30 am.
      Remind me on April 3 at 9:30 am to renew my passport.
      Remind me not to renew my passport on March 3 at 9:30 am.
      Delete the reminder to renew my passport on March 3 at 9:30 am.
  complete_task(task[buy stamps], list[errands]):
    right: |
      Cross "buy stamps" off my errands list.
      Mark buy stamps as complete on the errands list.
    wrong: |
      Add buy stamps to my errands list.
      Mark buy stamps as not done on my errands list.
  send_email(recipient[Farid], subject[the launch plan]):
    right: |
      Shoot Farid an email about the launch plan.
      I need to email Farid regarding the launch plan.
    wrong: |
      Find the email from Farid about the launch plan.
      Did I send Farid an email about the launch plan?
      Send Farid a text about the launch plan.
      Show me my email to Farid about the launch plan.
  check_calendar(date[tomorrow]):
    right: |
      What do I have on tomorrow?
      Pull up tomorrow's agenda.
      Can you tell me what my schedule looks like tomorrow?
    wrong: |
      Clear my calendar for tomorrow.
      What's on my calendar the day after tomorrow?
      What's on my calendar tomorrow morning?
  cancel_event(event[product demo], date[June 9], person[Ines]):
    right: |
      Take the June 9th product demo with Ines off my calendar.
      I need to cancel my product demo with Ines on June 9.
      Scrap the product demo I have with Ines on the ninth of June.
    wrong: |
      Confirm the product demo with Ines on June 9.
      Ines cancelled the product demo on June 9.
      Cancel everything except the product demo with Ines on June 9.
      Cancel the product demo with Ines on June 19.
  add_task(task[back up my laptop], list[work]):
    right: |
      Stick "back up my laptop" on my work list.
      Could you add a task to my work to-do list to back up my laptop?
      I want backing up my laptop added to the work list.
    wrong: |
      Take back up my laptop off my work list.
      Add back up my laptop to my personal list.
      Back up my laptop and add my work list.
  set_timer(duration[45 minutes]):
    right: |
      Give me a 45-minute timer.
      Timer for forty-five minutes, please.
      Can you count down 45 minutes for me?
    wrong: |
      Stop the 45 minute timer.
      Add 45 minutes to my timer.
      Set a timer for 45 seconds.
      Set an alarm for 45 minutes.
  find_email(sender[Keiko], subject[the office move]):
    right: |
      Did I get any emails from Keiko about the office move?
      Pull up the email Keiko sent regarding the office move.
    wrong: |
      Find my email to Keiko about the office move.
      Delete the email from Keiko about the office move.
      Forward the email from Keiko about the office move.
  create_event(event[design workshop], date[April 21], time[9:45 am]):
    right: |
      Add a design workshop to my calendar on April 21 at 9:45 am.
      For April 21st at 9:45 AM, could you book a design workshop?
      I need a design workshop on the calendar for April 21 at 9:45 am.
    wrong: |
      Is there a design workshop on April 21 at 9:45 am?
      Add a design workshop on April 12 at 9:45 am.
      I've added a design workshop on April 21 at 9:45 am.
      Schedule a design workshop in room 4 on April 21 at 9:45 am.
  set_reminder(task[water the plants], time[6:10 pm]):
    right: |
      At 6:10 pm, remind me to water the plants.
      Can you set a 6:10 pm reminder to water my plants?
      Hey, ping me at 6:10 pm to water the plants.
    wrong: |
      Add water the plants to my list at 6:10 pm.
      Remind Lars to water the plants at 6:10 pm.
      Remind me to water the plants every day at 6:10 pm.
  check_calendar(date[next Monday], person[Amara]):
    right: |
      Do I have any meetings with Amara next Monday?
      I want to see what's on my calendar with Amara next Monday.
    wrong: |
      Do I have any meetings with Amara on Monday?
      Put Amara on my calendar next Monday.
      What's on Amara's calendar next Monday?
navigation:
  get_directions(destination[Juniper Mall], origin[Gullhaven Pier], mode[car], avoid[tolls], arrive_by[5 pm]):
    right: |
      Give me driving directions from Gullhaven Pier to Juniper Mall without tolls, arriving by 5 pm.
      I need to get to Juniper Mall from Gullhaven Pier by car by 5 pm, and avoid tolls.
      How do I drive from Gullhaven Pier to Juniper Mall with no tolls and get there by 5 pm?
    wrong: |
      Give me driving directions from Juniper Mall to Gullhaven Pier without tolls, arriving by 5 pm.
      Give me driving directions from Gullhaven Pier to Juniper Mall with tolls, arriving by 5 pm.
      Give me driving directions from Gullhaven Pier to Juniper Mall without tolls, leaving by 5 pm.
      Give me walking directions from Gullhaven Pier to Juniper Mall without tolls, arriving by 5 pm.
      How long is the drive from Gullhaven Pier to Juniper Mall without tolls, arriving by 5 pm?
      Give me driving directions from Gullhaven Pier to Juniper Mall, don't avoid tolls, arriving by 5 pm.
  get_directions(destination[48 Marlpit Road], stop[Foxglove Park]):
    right: |
      Navigate to 48 Marlpit Road with a stop at Foxglove Park.
      What's the best way to 48 Marlpit Road via Foxglove Park?
    wrong: |
      Navigate to Foxglove Park via 48 Marlpit Road.
      Navigate to 84 Marlpit Road via Foxglove Park.
      Navigate from Foxglove Park to 48 Marlpit Road.
      Stop navigation to 48 Marlpit Road via Foxglove Park.
  travel_time(destination[Lindenow Zoo], mode[bus], leave_at[9 am]):
    right: |
      If I leave at 9 am, how long will the bus take to Lindenow Zoo?
      I'd like to know the travel time to Lindenow Zoo by bus, departing at 9 am.
    wrong: |
      How far is Lindenow Zoo by bus at 9 am?
      How long does the bus take from Lindenow Zoo at 9 am?
      How long to Lindenow Zoo by bus, arriving at 9 am?
  find_nearby(category[pharmacy], radius[2 miles]):
    right: |
      Is there a pharmacy within two miles of here?
      Any pharmacies within a 2-mile radius?
    wrong: |
      Find a pharmacy more than 2 miles away.
      Find a 24-hour pharmacy within 2 miles.
      There is a pharmacy within 2 miles.
      I found a pharmacy within 2 miles.
  check_traffic(road[Route 19]):
    right: |
      How's traffic on Route 19 right now?
      Check the traffic on Route 19.
    wrong: |
      Traffic on Route 19 is heavy.
      How's traffic on Route 91?
      Avoid the traffic on Route 19.
  get_directions(destination[Ironwood Library], mode[foot]):
    right: |
      Walking directions to Ironwood Library, please.
      I want to walk to Ironwood Library, can you show me the way?
      How can I reach Ironwood Library on foot?
    wrong: |
      Walking directions from Ironwood Library, please.
      Get me a taxi to Ironwood Library.
      How many minutes is the walk to Ironwood Library?
      Cancel the walking route to Ironwood Library.
  distance(destination[Hartwell Stadium], origin[Corvane Museum]):
    right: |
      How far is Hartwell Stadium from Corvane Museum?
      What's the distance between Corvane Museum and Hartwell Stadium?
      From Corvane Museum, how many miles is it to Hartwell Stadium?
    wrong: |
      How far is it from Hartwell Stadium to Corvane Museum?
      How far is Hartwell Stadium?
      Directions from Corvane Museum to Hartwell Stadium, please.
  share_eta(person[Emeka], destination[Birchmont Airport]):
    right: |
      Let Emeka know my ETA at Birchmont Airport.
      Text Emeka my arrival time for Birchmont Airport.
    wrong: |
      What's Emeka's ETA to Birchmont Airport?
      Send me Emeka's ETA to Birchmont Airport.
      Stop sharing my ETA to Birchmont Airport with Emeka.
  get_directions(destination[Kestrel University], mode[train], arrive_by[9 am]):
    right: |
      I need train directions to Kestrel University that get me there by 9 am.
      How can I get to Kestrel University by train before 9 am?
      Find a route to Kestrel University by train, arriving no later than 9 am.
    wrong: |
      Train directions to Kestrel University, leaving at 9 am.
      Book a train to Kestrel University, arriving by 9 am.
      Train directions to Kestrel University, arriving after 9 am.
  travel_time(destination[Dovetail Market], origin[Alderbrook Station]):
    right: |
      How long would it take me to get from Alderbrook Station to Dovetail Market?
      Please tell me the travel time from Alderbrook Station to Dovetail Market.
    wrong: |
      How long from Dovetail Market to Alderbrook Station?
      How long is the drive from Alderbrook Station to Dovetail Market?
      Take me from Alderbrook Station to Dovetail Market.
  find_nearby(category[charging station]):
    right: |
      Where's the closest charging station?
      I'm looking for a charging station around here.
      Can you find a charging station near me, please?
    wrong: |
      Find the cheapest charging station nearby.
      Where's the closest gas station?
shopping:
  search_product(product[hoodie], brand[Calder & Finch], color[navy], size[large], max_price[$60]):
    right: |
      Show me large navy Calder & Finch hoodies under $60.
      I'm looking for a navy hoodie by Calder and Finch, size large, for 60 dollars or less.
    wrong: |
      Show me large navy Calder & Finch hoodies over $60.
      Show me extra large navy Calder & Finch hoodies under $60.
      Buy a large navy Calder & Finch hoodie under $60.
      Show me large navy Calder & Finch hoodies under £60.
      Show me large navy wool Calder & Finch hoodies under $60.
  add_to_cart(product[coffee mug], quantity[4], color[white]):
    right: |
      Toss four white coffee mugs in my basket.
      Could you add 4 coffee mugs in white to the cart?
    wrong: |
      Remove 4 white coffee mugs from my cart.
      Add 14 white coffee mugs to my cart.
      Add a white coffee mug to my cart.
      Add 4 white coffee mugs to my wish list.
      Add 4 white coffee mugs to my cart and check out.
      Add 4 packs of white coffee mugs to my cart.
  track_order(order_number[72059]):
    right: |
      Has order #72059 shipped yet?
      What's the status of order number 72059?
    wrong: |
      Cancel order 72059.
      Where is order 72095?
      Order 72059 has shipped.
  return_item(product[umbrella], reason[damaged]):
    right: |
      My umbrella arrived damaged and I want to send it back.
      Start a return for the damaged umbrella.
    wrong: |
      Exchange my damaged umbrella.
      I returned the damaged umbrella.
      Return the umbrella, it isn't damaged.
  remove_from_cart(product[cardigan], color[beige], size[small]):
    right: |
      Take the small beige cardigan out of my cart.
      I don't want the small beige cardigan in my cart anymore, remove it.
      Could you delete the beige cardigan, size small, from my basket?
    wrong: |
      Put the small beige cardigan in my cart.
      Remove everything but the small beige cardigan from my cart.
      Remove the medium beige cardigan from my cart.
  reorder(product[cat litter], brand[Brisko]):
    right: |
      Order some more Brisko cat litter.
      I need to buy the Brisko cat litter again.
      We're out of Brisko cat litter, so reorder it.
    wrong: |
      Reorder Dunmore cat litter.
      Reorder two Brisko cat litter.
      When did I reorder Brisko cat litter?
  check_price(product[yoga mat], brand[Everlark], color[green]):
    right: |
      What does the green Everlark yoga mat cost?
      How much would a green yoga mat from Everlark set me back?
    wrong: |
      The green Everlark yoga mat costs $30.
      How much does the green Everlark yoga mat weigh?
      Find me a green Everlark yoga mat.
  search_product(product[backpack], color[gray], max_price[$40]):
    right: |
      Can you find me a grey backpack for under $40?
      I want a gray backpack that costs less than forty dollars.
      Search for gray backpacks, $40 max.
    wrong: |
      Find me a gray backpack for exactly $40.
      Add a gray backpack under $40 to my cart.
      Find me a gray leather backpack under $40.
  cancel_order(order_number[29835]):
    right: |
      Go ahead and cancel order number 29835.
      I'd like order 29835 canceled, please.
      Hey, I changed my mind, cancel order 29835.
    wrong: |
      Why was order 29835 canceled?
      Please don't cancel order 29835.
      Your order 29835 has been canceled.
  add_to_cart(product[sweater], brand[Novique], size[medium]):
    right: |
      Put a medium Novique sweater in my shopping cart.
      Would you please add the Novique sweater in a size medium to my cart?
    wrong: |
      Add two medium Novique sweaters to my cart.
      Is the medium Novique sweater in my cart?
      Add a Novique sweater to my cart.
health_fitness:
  log_workout(activity[run], duration[35 minutes], distance[3 miles], period[yesterday]):
    right: |
      I ran 3 miles in 35 minutes yesterday, can you log that?
      Record yesterday's 35-minute, 3-mile run.
    wrong: |
      Log a run of 35 miles in 3 minutes yesterday.
      Start a 35 minute 3 mile run yesterday.
      I ran 3 miles in 35 minutes yesterday.
      Log a 35 minute 3 mile walk yesterday.
  set_step_goal(steps[10000 steps]):
    right: |
      Change my daily goal to 10,000 steps.
      Set my step goal to 10000.
      I want a target of ten thousand steps a day.
    wrong: |
      Log 10,000 steps.
      Did I reach my goal of 10,000 steps?
      Set my weekly goal to 10,000 steps.
  check_metric(metric[heart rate], period[last week]):
    right: |
      How was my heart rate last week?
      Show me last week's heart rate data.
    wrong: |
      What was my heart rate this week?
      Log my heart rate for last week.
      What was my resting heart rate last week?
  medication_reminder(medication[vitamin D], time[8 am]):
    right: |
      Don't let me forget my vitamin D at 8 am.
      Set a reminder for 8 am to take vitamin D.
    wrong: |
      Remind me to take vitamin C at 8 am.
      Remind me to take vitamin D at 8 am daily.
      Remind me to buy vitamin D at 8 am.
  log_meal(food[lentil soup], meal[lunch], period[today]):
    right: |
      I had lentil soup for lunch today, please log it.
      Put lentil soup down as today's lunch.
      Track lentil soup for my lunch today.
    wrong: |
      Order lentil soup for lunch today.
      Log lentil soup for dinner today.
      Log lentil soup and bread for lunch today.
      Remove lentil soup from today's lunch log.
  log_weight(weight[164 pounds]):
    right: |
      I weigh 164 lbs, can you record that?
      Update my weight to 164 pounds.
    wrong: |
      Set my goal weight to 164 pounds.
      Log my weight as 164 kilos.
      I logged my weight as 164 pounds.
  start_workout(activity[rowing], duration[20 minutes]):
    right: |
      Let's kick off a 20-minute rowing session.
      Begin tracking 20 minutes of rowing.
    wrong: |
      Start rowing in 20 minutes.
      End my 20 minute rowing workout.
      Log a 20 minute rowing workout.
  log_water(water[16 ounces], period[today]):
    right: |
      Add 16 oz of water to today's log.
      I drank sixteen ounces of water today, so please note that.
      For today, record 16 ounces of water.
    wrong: |
      Remind me to drink 16 ounces of water today.
      Log 16 ounces of milk today.
      Log 16 cups of water today.
  check_metric(metric[step count], period[yesterday]):
    right: |
      How many steps did I take yesterday?
      I'd like to see yesterday's step count.
    wrong: |
      How many steps did I take today?
      Reset yesterday's step count.
      My step count yesterday was great.
  start_workout(activity[walk], distance[2 miles]):
    right: |
      Start a 2-mile walk.
      I'm heading out for a two mile walk, start tracking it.
      Could you begin a walking workout for 2 miles?
    wrong: |
      Start a 2 km walk.
      Pause my 2 mile walk.
      I started a 2 mile walk.
