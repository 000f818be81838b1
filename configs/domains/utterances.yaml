description: Each user sentence, made self-contained (any English corpus)
task: utterances
context: 1
prompt:
  shots: 6

# Model-written, with invented names. A prompt shows the first six; the embedded model gets the four most like its item.
examples:
  - dialogue:
      - system: The Larkspur Inn has a view of the harbour.
      - user: Sounds good, but is it expensive?
    query: The Larkspur Inn sounds good to me. I want to know if the Larkspur Inn is expensive.
  - dialogue:
      - system: Shall I book a table at Quillon for 4 people?
      - user: Yes, please.
    query: I want to book a table at Quillon for 4 people.
  - dialogue:
      - system: Do you want a receipt for the ferry?
      - user: No, thanks.
    query: I do not want a receipt for the ferry.
  - dialogue:
      - system: When do you want the coach to leave?
      - user: After 9:15 on Sunday.
    query: I want the coach to leave after 9:15 on Sunday.
  - dialogue:
      - system: The parcel was sent this morning.
      - user: Okay.
    query: NOTHING
  - dialogue:
      - user: Hi, I am also looking for a florist in Harrowmere.
    query: I am looking for a florist in Harrowmere.
  - dialogue:
      - system: Tansy Gallery is open until late.
      - user: What is their address?
    query: I want to know the address of Tansy Gallery.
  - dialogue:
      - system: I recommend the Zellwood Grill.
      - user: Can I get the phone number?
    query: I want the phone number of the Zellwood Grill.
  - dialogue:
      - system: There is Pellam Lodge, near the lake.
      - user: Does it have a sauna?
    query: I want to know if Pellam Lodge has a sauna.
  - dialogue:
      - system: What colour should the bicycle be?
      - user: It doesn't matter.
    query: I do not mind what colour the bicycle is.
  - dialogue:
      - system: I found a cabin called Wrenfield.
      - user: Please book it for 3 nights.
    query: I want to book Wrenfield for 3 nights.
  - dialogue:
      - system: How about a concert by Mira Voss?
      - user: That sounds great.
    query: A concert by Mira Voss sounds great to me.
  - dialogue:
      - system: What would you like on the bagel?
      - user: Salmon, but no capers.
    query: I want salmon on the bagel, but no capers.
  - dialogue:
      - system: Which town should the tram go to?
      - user: Ostrava, please.
    query: I want the tram to go to Ostrava.
  - dialogue:
      - user: Can you help me find a quiet campsite?
    query: I want to find a quiet campsite.
  - dialogue:
      - user: Please send me the price and address of Fennick Pool.
    query: I want the price and address of Fennick Pool.
  - dialogue:
      - user: Yes, I need 2 kayaks for Monday at 8:30.
    query: I need 2 kayaks for Monday at 8:30.
  - dialogue:
      - user: When does the Orchard Fair open?
    query: I want to know when the Orchard Fair opens.
