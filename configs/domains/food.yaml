description: Ordering food for pick-up or delivery (Taskmaster-2)
select:
  services: [food_order, food-ordering]
prompt:
  preprocess: user_unlabelled
  shots: 0
