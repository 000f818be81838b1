# Model-written and model-labelled requests, one a line. They were written after the checks, which were then
# mended for two of them: "wrong colour" and "to me".
home_automation:
  turn_on(device[coffee maker], time[6:30 am]):
    right: |
      Start the coffee maker at 6:30 am.
      I'd like my coffee machine to come on at half past six in the morning.
      Hey, could you fire up the coffee maker at 6:30 AM?
      At 6:30 am I need the coffee maker on.
    wrong: |
      Stop the coffee maker at 6:30 am.
      Start the coffee maker at 6:30 pm.
      Start the coffee maker every morning at 6:30 am.
      The coffee maker starts at 6:30 am.
  set_brightness(room[playroom], brightness[75 percent], time[5 pm]):
    right: |
      Bring the playroom lights up to 75% at 5 pm.
      At 5 pm, I want the lights in the playroom at 75 percent.
      Please adjust the playroom's brightness to 75 percent at five p.m.
    wrong: |
      Bring the playroom lights up 75% at 5 pm.
      Set the playroom lights to 5 percent at 7:05 pm.
      Set the playroom speaker to 75 percent at 5 pm.
  lock(door[patio door], time[9 pm]):
    right: |
      Would you lock the patio door at 9 pm?
      I need the patio door to be locked at 9 pm.
      Yo, lock up the patio door at 9pm.
    wrong: |
      Check that the patio door is locked at 9 pm.
      Unlock the patio door at 9 pm.
      Lock the patio door after 9 pm.
productivity:
  move_event(event[interview], new_date[October 17], person[Mirela]):
    right: |
      Shift my interview with Mirela to October 17th.
      I'd like to reschedule the interview with Mirela for the 17th of October.
      Can we move the interview with Mirela over to October 17?
    wrong: |
      Move the October 17 interview with Mirela.
      Set up an interview with Mirela on October 17.
      Ask Mirela to move the interview to October 17.
  complete_task(task[print the tickets]):
    right: |
      Tick off "print the tickets".
      I want print the tickets marked as finished.
      I printed the tickets, so mark that task done.
    wrong: |
      Print the tickets.
      Did I check off print the tickets?
      Delete the task print the tickets.
  send_email(recipient[Chiara], subject[the overdue invoice]):
    right: |
      Write Chiara an email about the overdue invoice.
      About the overdue invoice, please send an email to Chiara.
      Could you draft and send an email to Chiara about the overdue invoice?
    wrong: |
      Call Chiara about the overdue invoice.
      Send Chiara's email about the overdue invoice to me.
      Email Chiara and Lars about the overdue invoice.
navigation:
  get_directions(destination[Elmsworth Hospital], mode[car], avoid[highways]):
    right: |
      Get me driving directions to Elmsworth Hospital, avoiding highways.
      Staying off the freeway, how do I drive to Elmsworth Hospital?
      I need a route to Elmsworth Hospital by car that avoids highways.
    wrong: |
      Get me driving directions to Elmsworth Hospital using highways.
      Get me driving directions to Elmsworth Hospital, avoiding tolls.
      How do I get a car to Elmsworth Hospital without highways and ferries?
  check_traffic(road[Quarry Tunnel], time[8 am]):
    right: |
      What's traffic going to be like in Quarry Tunnel at 8 am?
      I want to know how bad the traffic is at Quarry Tunnel at 8 am.
      Give me the 8 am traffic report for Quarry Tunnel.
    wrong: |
      Is Quarry Tunnel open at 8 am?
      What's the traffic like in Quarry Tunnel at 8 pm?
      There will be traffic in Quarry Tunnel at 8 am.
  share_eta(person[Devika]):
    right: |
      Send my ETA to Devika.
      Could you let Devika know when I'll arrive?
    wrong: |
      Share my location with Devika.
      Ask Devika for an ETA.
shopping:
  check_price(product[umbrella], brand[Dunmore]):
    right: |
      How much does a Dunmore umbrella go for?
      I'd like to know the price of the Dunmore umbrella.
      Price check on the Dunmore umbrella, please.
    wrong: |
      How much is shipping for the Dunmore umbrella?
      How much is the Arvello umbrella?
      I want a Dunmore umbrella.
  return_item(product[phone case], order_number[50967], reason[wrong color]):
    right: |
      I need to return the phone case from order 50967 because it's the wrong color.
      The phone case in order 50967 came in the wrong colour, so please start a return.
      Can I send back the phone case from order 50967? It's the wrong color.
    wrong: |
      Return the phone case from order 50967 because it's defective.
      Cancel the phone case in order 50967, it's the wrong color.
      Has the return of my wrong color phone case from order 50967 arrived?
  remove_from_cart(product[bath towel], color[yellow]):
    right: |
      Get rid of the yellow bath towel in my cart.
      I want the yellow bath towel out of my cart.
    wrong: |
      I want the yellow bath towel in my cart.
      Empty my cart except for the yellow bath towel.
health_fitness:
  log_workout(activity[yoga], duration[45 minutes], period[today]):
    right: |
      Log 45 minutes of yoga for today.
      I did a 45-minute yoga session today, can you add it?
      For today, I'd like to record forty-five minutes of yoga.
    wrong: |
      Schedule 45 minutes of yoga for today.
      Log 45 minutes of yoga for tomorrow.
      Did I log 45 minutes of yoga today?
  medication_reminder(medication[antibiotic], time[1 pm], date[Saturday]):
    right: |
      On Saturday at 1 pm, remind me to take my antibiotic.
      Could I get a reminder for my antibiotic this Saturday at 1 pm?
      I need a reminder Saturday at 1 PM to take the antibiotic.
    wrong: |
      Remind me to take two antibiotics on Saturday at 1 pm.
      Remind me to stop my antibiotic on Saturday at 1 pm.
      Log my antibiotic on Saturday at 1 pm.
  check_metric(metric[calories burned], period[this week]):
    right: |
      How many calories have I burned this week?
      Show me my calories burned for this week, please.
    wrong: |
      How many calories have I eaten this week?
      Show me my calories burned for last week.
