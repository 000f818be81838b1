description: Booking a taxi along with a hotel, a restaurant, an attraction or a train (MultiWOZ 2.2)
select:
  services: [taxi]
  others: required
prompt:
  preprocess: user
  shots: 0
