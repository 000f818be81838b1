# The recipe of "The Task-oriented Queries Benchmark (ToQB)" (Yim, 2024), sections 3 and 4.
# A judge is added, as in any run. --judge none leaves it out.
#
#   toqb run configs/runs/paper.yaml --input MultiWOZ_2.2 food-ordering.json --model NAME --output out/paper
domains: [food, taxi_single, taxi_multi]
candidates: 8
retries: 10
