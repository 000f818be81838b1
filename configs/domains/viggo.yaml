task: meanings
description: Talk about video games, from dialogue acts (ViGGO)
prompt:
  shots: 10

slots:
  name: name
  developer: name
  release_year: choice
  exp_release_date: choice
  esrb: choice
  rating: choice
  genres: choice
  player_perspective: choice
  platforms: choice
  specifier: choice
  has_multiplayer: {kind: flag, cues: [multiplayer]}
  available_on_steam: {kind: flag, cues: [steam]}
  has_linux_release: {kind: flag, cues: [linux]}
  has_mac_release: {kind: flag, cues: [mac]}

# The closed sets of the corpus's ontology. Games and developers are open sets, and are not listed.
attributes:
  release_year: {topic: [year, when, era, decade, period]}
  name: {barred: [games by _, developed by _, made by _, created by _]}
  developer:
    topic: [developer, studio, company, maker, publisher]
    barred: [_ is a game, a game called _, "have you played _?"]
  esrb:
    values: [E (for Everyone), E 10+ (for Everyone 10 and Older), T (for Teen), M (for Mature)]
    topic: [esrb, rating]
  genres:
    listed: true
    topic: [genre, type, kind, style]
    values: [action, action-adventure, adventure, arcade, driving/racing, fighting, hack-and-slash, indie, MMORPG,
             music, pinball, platformer, point-and-click, puzzle, real-time strategy, role-playing, shooter,
             simulation, sport, strategy, tactical, text adventure, trivia/board game, turn-based strategy,
             vehicular combat]
  player_perspective:
    listed: true
    topic: [perspective, view, viewpoint, camera]
    values: [first person, third person, bird view, side view]
  platforms:
    listed: true
    topic: [platform, console, system]
    values: [PC, PlayStation, Xbox, Nintendo, Nintendo Switch]
  specifier: {loose: true}
  rating:
    loose: true
    topic: [rating, review, score]
    opposites:
      excellent: &scorn [terrible, awful, horrible, worst, poor, mediocre]
      good: *scorn
      poor: [excellent, amazing, fantastic, outstanding, masterpiece, superb]

aliases:
  "2": [ii]
  "3": [iii]
  "4": [iv]
  action-adventure: [action and adventure, adventure and action, "action, adventure", adventure action]
  racing: [driving/racing, driving and racing, racing and driving, driving or racing, racing/driving, driving, racer]
  fighting: [fighter]
  hack-and-slash: [hack n slash, hack 'n' slash, hack-and-slasher, hack/slash]
  indie: [independent]
  mmorpg: [mmo, mmo rpg, massively multiplayer online role-playing, massive multiplayer online role-playing]
  platformer: [platformers, platforming, platform game]
  point-and-click: [point n click, point-and-clicker, point/click]
  real-time strategy: [rts]
  puzzle: [puzzler]
  role-playing: [rpg, rpgs, roleplaying, role-player]
  shooter: [shooting]
  first person shooter: [fps]
  simulation: [sim]
  strategy: [strategic]
  text adventure: [text-based adventure]
  trivia: [trivia/board game, trivia/board, board game, trivia and board game]
  vehicular combat: [vehicle combat, car combat]
  first person third person: [first and third person, first or third person, third and first person,
                              third or first person, first/third person]
  bird view: [bird's eye view, bird's eye, bird eye, bird perspective, top-down, overhead]
  side view: [side-scrolling, side-scroller, side perspective]
  pc: [pcs, windows, computer]
  playstation: [ps, play station]
  nintendo switch: [the switch]
  mac: [macos, macintosh, os x, osx]
  multiplayer: [multi-player, play with friends, play with your friends, with other people]
  # "Only" ends the negation, which would otherwise reach the rest of the clause.
  "no multiplayer only": [single-player, singleplayer, one-player, play alone, play solo]
  without: [lack of]
  not available: [unavailable, unsupported, not released, never released]
  # An opinion denies nothing.
  dislike: [not like, not enjoy, never like, never enjoy, not care for, not a fan, not a big fan, not fond, not into]
  e: [E (for Everyone), e everyone, rated for everyone, suitable for everyone, appropriate for everyone]
  e10: [E 10+ (for Everyone 10 and Older), E10+ (for Everyone 10 and Older), e 10, everyone 10, 10 and older,
        E 10+ (for Everyone 10+)]
  teen: [T (for Teen), t, teenager]
  mature: [M (for Mature), m]
generic: [entertainment, corporation, studio, software, digital, ltd, ltd's, inc, productions]
vocabulary: [esrb, game, gameplay, gamer, player, critic, reviewer, os, pov, it sports, that sports, action-packed]

intents:
  inform: {mood: statement, description: state the facts}
  give_opinion: {mood: statement, description: "give your own opinion, with the attributes as its grounds"}
  confirm: {mood: question, description: ask whether this is the game that the listener means}
  recommend: {description: "recommend the game for these attributes, and ask whether the listener knows it"}
  request: {mood: question, description: ask the listener to name a game that fits}
  request_attribute: {mood: question, description: ask what the listener prefers for the attribute}
  request_explanation: {mood: question, description: ask why the listener rates such games so}
  suggest: {mood: question, description: "ask whether the listener likes such games, with this one as an example"}
  verify_attribute: {mood: question, description: "recall the listener's rating of the game, and ask if it holds for others like it"}

# Model-written, with invented names.
examples:
  - meaning: inform(name[Quillhaven], release_year[2006], genres[puzzle, platformer], platforms[PC, Xbox])
    query: Quillhaven is a puzzle platformer that came out in 2006 for PC and Xbox.
  - meaning: inform(name[Embermarch 2], release_year[2013], developer[Dunlin Works], esrb[T (for Teen)], rating[good], genres[role-playing, strategy])
    query: Embermarch 2 is a good role-playing strategy game, made by Dunlin Works in 2013. It is rated T (for Teen).
  - meaning: inform(name[Saltwick Rally], genres[driving/racing, arcade], player_perspective[third person], has_multiplayer[yes], platforms[PlayStation])
    query: Saltwick Rally is a third person arcade racing game with multiplayer, for PlayStation.
  - meaning: inform(name[Harrowmere], release_year[2016], genres[adventure, indie], platforms[PC], available_on_steam[yes], has_linux_release[no], has_mac_release[no])
    query: Harrowmere is an indie adventure game from 2016 for PC. It is on Steam, but not on Linux or Mac.
  - meaning: inform(name[Vantry Station], rating[average], genres[action-adventure, shooter], player_perspective[first person], has_multiplayer[no])
    query: Vantry Station is an average first person action-adventure shooter with no multiplayer.
  - meaning: give_opinion(name[Marrowgate], rating[poor], genres[hack-and-slash], player_perspective[bird view])
    query: I think Marrowgate is a poor game. I never enjoy a hack-and-slash from a bird view.
  - meaning: give_opinion(name[Pellucid Tides], release_year[2009], developer[Osprey Forge], rating[excellent])
    query: I think Pellucid Tides is an excellent game. Osprey Forge outdid itself in 2009.
  - meaning: confirm(name[Brindlewick], release_year[2004], developer[Larkspindle])
    query: Do you mean Brindlewick, the 2004 game by Larkspindle?
  - meaning: confirm(name[Zellwood Derby], genres[sport], platforms[Nintendo])
    query: Do you mean Zellwood Derby, the sport game on Nintendo?
  - meaning: recommend(name[Wrenfold], genres[simulation], has_multiplayer[yes])
    query: Since you like multiplayer simulation games, have you tried Wrenfold?
  - meaning: recommend(name[Tamberlane Nights], developer[Fennimore Labs], platforms[Xbox])
    query: Since you like Xbox games by Fennimore Labs, have you tried Tamberlane Nights?
  - meaning: request(specifier[baffling])
    query: What is the most baffling game you have played?
  - meaning: request(genres[fighting], specifier[exhausting])
    query: What is the most exhausting fighting game you have played?
  - meaning: request_attribute(player_perspective[])
    query: Which player perspective do you prefer in a game?
  - meaning: request_explanation(rating[poor], genres[tactical], platforms[PlayStation])
    query: Why do you find tactical games on PlayStation so poor?
  - meaning: request_explanation(release_year[1996], rating[good], has_multiplayer[no])
    query: What makes the single-player games of 1996 so good for you?
  - meaning: suggest(name[Cobblewick Chronicles], genres[point-and-click], player_perspective[side view])
    query: Do you like side view point-and-click games, such as Cobblewick Chronicles?
  - meaning: suggest(name[Thistledown 3], release_year[2018], developer[Yarrow Mill])
    query: Have you played any 2018 games by Yarrow Mill, such as Thistledown 3?
  - meaning: verify_attribute(name[Gannet Squadron], rating[good], genres[shooter], has_multiplayer[yes])
    query: You said that Gannet Squadron was good. Do you like multiplayer shooter games in general?
  - meaning: verify_attribute(name[Mirefall], developer[Sorrel Arts], esrb[M (for Mature)], rating[average])
    query: You said that Mirefall was average. Is that so of other games by Sorrel Arts rated M (for Mature)?
