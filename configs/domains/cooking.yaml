# Task2Dial is a table with a row a turn, and has no annotations. `toqb fetch` does not have it: give it as --input.
description: Asking how to cook a dish (Task2Dial)
table:
  user: [IF]
  system: [IG]
prompt:
  shots: 0

# The user names the dish, and from then on follows the recipe.
request: opening
vocabulary: [
  recipe, cook, bake, dish, meal, food, kitchen, homemade, ingredient, utensil, equipment, tool, step, method,
  guide, guidance, walk, teach, explain, preparation, substitution, tip,
]

# Model-written, with invented names.
examples:
  - dialogue:
      - user: Hello, I would like to make a quince tartlet.
      - system: First, peel two quinces.
      - user: I have peeled them. What is next?
    query: I would like to know how to make a quince tartlet.
  - dialogue:
      - user: How do I cook sorrel fritters?
      - system: Whisk the barley flour with an egg.
      - user: What can I use instead of barley flour?
    query: I would like to know how to cook sorrel fritters, and what I can use instead of barley flour.
