task: meanings
description: Conversational statements of knowledge-graph triples, on any topic

# Model-written, with invented names.
examples:
  - meaning: (The Glass Orchard, director, Odalys Brandt)
    query: The Glass Orchard was directed by Odalys Brandt.
  - meaning: (Wrenfold Choir, song, Salt and Cinder), (Salt and Cinder, date, 1987)
    query: Wrenfold Choir recorded the song Salt and Cinder, which dates from 1987.
  - meaning: (Tobiah Renn, team, Dunlin Rovers), (Tobiah Renn, position, left winger)
    query: Tobiah Renn plays for the team Dunlin Rovers, in the position of left winger.
  - meaning: (Harrowmere, genre, courtroom drama), (Harrowmere, creator, Ilse Varga), (Harrowmere, seasons, 6)
    query: Harrowmere is a show in the courtroom drama genre. Ilse Varga created it, and it ran for 6 seasons.
