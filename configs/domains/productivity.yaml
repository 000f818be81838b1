extends: _requests
description: Calendar, reminders, to-do lists, timers and email (drawn from a schema)

slots:
  event: choice
  new_date: date
  person: name
  recipient: name
  sender: name
  task: choice
  list: choice
  subject: choice
  duration: {kind: count, cues: [minute], implies: [long, lasting]}
attributes:
  event:
    values: [budget review, design workshop, sales call, project kickoff, planning session, interview, code review,
             product demo, training session, catch-up]
  person:
    values: &people [Amara, Bastian, Chiara, Devika, Emeka, Farid, Greta, Hiroshi, Ines, Joaquin, Keiko, Lars, Mirela]
    frames: [with _, invite _, _ and me, _ and I]
  recipient: {values: *people, frames: [to _, email _, send _, write _, shoot _]}
  sender: {values: *people, frames: [from _, _ sent]}
  new_date:
    values: [tomorrow, Monday, Tuesday, Wednesday, Thursday, Friday, next Tuesday, March 3, June 9, October 17]
    frames: [to _, for _, on _]
  task:
    values: [pay the rent, water the plants, renew my passport, submit the expense report, return the library books,
             back up my laptop, buy stamps, file the tax return, charge the camera, print the tickets]
  list: {values: [work, personal, weekend, errands, household]}
  subject:
    values: [the quarterly budget, the contract renewal, the office move, the launch plan, the overdue invoice,
             the travel policy, the hiring plan, the client feedback]
    frames: [about _, regarding _, on _, concerning _, subject _, "subject: _", subject line _, re _, to discuss _]
  duration: {values: [5 minutes, 10 minutes, 15 minutes, 20 minutes, 25 minutes, 30 minutes, 45 minutes, 90 minutes]}
aliases:
  email: [e-mail, mail]
  todo: [to-do]
  countdown: [count down]
vocabulary: [new]

intents:
  create_event:
    description: put a new event in the calendar
    mood: command
    asks: [schedule, add, book, create, set ... up, put, arrange, pencil, plan, organize, block, need, want, like]
    vocabulary: [calendar, meeting, event, starting]
    barred: [in ... minutes]
    required: [event, date, time]
    optional: [person, duration]
    cases:
      - time: &office_hours [8:30 am, 9 am, 9:45 am, 10 am, 11:15 am, 1 pm, 1:30 pm, 2 pm, 3:15 pm, 4 pm, 4:30 pm]
        duration: [15 minutes, 20 minutes, 30 minutes, 45 minutes, 60 minutes, 90 minutes]
  cancel_event:
    description: cancel an event in the calendar
    mood: command
    asks: [cancel, delete, remove, call ... off, scrap, drop, take ... off]
    vocabulary: [calendar, meeting, event, scheduled, planned, from]
    required: [event]
    optional: [date, person]
  move_event:
    description: move an event to this date and time
    mood: command
    asks: [move ... to, reschedule ... to, reschedule ... for, shift ... to, push ... to, change ... to, bump ... to]
    vocabulary: [calendar, meeting, event]
    required: [event, new_date]
    optional: [time, person]
    cases: [{time: *office_hours}]
  check_calendar:
    description: ask what is in the calendar
    asks: [what, what's, how, show, check, tell, read, look, see, know, do i have, do i have on, anything, is there, are there, pull up]
    about: [calendar, my schedule, agenda, meetings, appointments, events, have ... scheduled, have ... planned, have on,
            do i have on, day look]
    vocabulary: [scheduled, planned]
    required: [date]
    optional: [person]
  set_reminder:
    description: ask to be reminded
    mood: command
    asks: [remind me, ping me, nudge me, set ... reminder, create ... reminder, add ... reminder, need ... reminder, like ... reminder,
           want ... reminder, give ... reminder, be reminded, don't let me forget]
    required: [task, time]
    optional: [date]
  add_task:
    description: add a task to a to-do list
    mood: command
    asks: [add, put, create, jot ... down, write ... down, note, stick]
    about: [list, todo, task]
    required: [task]
    optional: [list]
  complete_task:
    description: mark a task as done
    mood: command
    asks: [mark ... done, mark ... complete, mark ... finished, check ... off, tick ... off, cross ... off]
    vocabulary: [list, todo, task, complete, finished, from]
    required: [task]
    optional: [list]
  set_timer:
    description: start a timer
    mood: command
    asks: [set, start, create, put, run, give, need, want, like, countdown, timer for]
    about: [timer, countdown, timer for]
    barred: [in ... minutes]
    required: [duration]
  send_email:
    description: send an email
    mood: command
    asks: [send, write, compose, shoot, email]
    about: [email]
    barred: [to me]
    required: [recipient, subject]
  find_email:
    description: search for emails received
    asks: [find, search, show, look ... for, look up, pull up, dig up, check, do i have, did i get, are there, is there, see]
    about: [email, inbox]
    vocabulary: [received, messages]
    required: [sender]
    optional: [subject]

# Model-written, with invented names. A small model is shown those whose intent and slots are nearest to the item's.
examples:
  - {meaning: "create_event(event[safety briefing], date[July 8], time[10:20 am])", query: Schedule a safety briefing on July 8 at 10:20 am.}
  - {meaning: "create_event(event[board lunch], date[February 2], time[12:15 pm], person[Odalys], duration[50 minutes])", query: "Can you book a board lunch with Odalys on February 2 at 12:15 pm for 50 minutes?"}
  - {meaning: "cancel_event(event[site tour])", query: Cancel the site tour.}
  - {meaning: "cancel_event(event[safety briefing], date[July 8], person[Tobiah])", query: Please cancel the safety briefing with Tobiah on July 8.}
  - {meaning: "move_event(event[board lunch], new_date[September 14])", query: I need to move the board lunch to September 14.}
  - {meaning: "move_event(event[site tour], new_date[July 8], time[2:40 pm], person[Odalys])", query: Move the site tour with Odalys to July 8 at 2:40 pm.}
  - {meaning: "check_calendar(date[February 2])", query: "What's on my calendar for February 2?"}
  - {meaning: "check_calendar(date[September 14], person[Tobiah])", query: Show me my meetings with Tobiah on September 14.}
  - {meaning: "set_reminder(task[feed the cat], time[6:25 pm])", query: Remind me to feed the cat at 6:25 pm.}
  - {meaning: "set_reminder(task[defrost the freezer], time[9:10 am], date[July 8])", query: "Could you remind me to defrost the freezer at 9:10 am on July 8?"}
  - {meaning: "add_task(task[oil the hinges])", query: Add oil the hinges to my to-do list.}
  - {meaning: "add_task(task[feed the cat], list[chores])", query: Please put feed the cat on my chores list.}
  - {meaning: "complete_task(task[defrost the freezer])", query: Mark defrost the freezer as done.}
  - {meaning: "complete_task(task[oil the hinges], list[chores])", query: "Can you check off oil the hinges on my chores list?"}
  - {meaning: "set_timer(duration[12 minutes])", query: Set a timer for 12 minutes.}
  - {meaning: "set_timer(duration[35 minutes])", query: I need a timer for 35 minutes.}
  - {meaning: "send_email(recipient[Odalys], subject[the parking permits])", query: Send an email to Odalys about the parking permits.}
  - {meaning: "send_email(recipient[Tobiah], subject[the summer picnic])", query: "Can you email Tobiah about the summer picnic?"}
  - {meaning: "find_email(sender[Tobiah])", query: Show me the emails from Tobiah.}
  - {meaning: "find_email(sender[Odalys], subject[the summer picnic])", query: "Can you find the email from Odalys about the summer picnic?"}
