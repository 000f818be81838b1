description: Booking a taxi, and nothing else (MultiWOZ 2.2)
select:
  services: [taxi]
  others: none
prompt:
  preprocess: user_unlabelled
  shots: 0
