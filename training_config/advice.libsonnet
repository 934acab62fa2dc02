// Regular expressions for advice to travellers or to a business, for the member `wsub_patterns`.
// A language model wrote them in one pass, having read 70 of Subtask B's trial sentences.
[
  // The writer recommends something.
  @"\b(?:i|we)(?:'d| would| will| can| do| highly| strongly| definitely| thoroughly| really|"
  + @" also| certainly| only| not|n't|'t| cannot| never)* (?:recommend|suggest|advise|urge|"
  + @"encourage)\b",
  @"\b(?:would|highly|strongly|definitely|to|not) (?:\w+ )?(?:recommend|suggest|"
  + @"advise)(?:ed)?\b|^recommend",
  // A tip is announced.
  @"\b(?:tips?|advice|suggestions?|recommendation|warning|word of caution|"
  + @"note to)\b ?(?:[:,.-]|is\b|for\b|to\b|would\b|though\b)",
  // The reader is told what to do.
  @"\byou(?:'ll|'d| will| would)? (?:\w+ly )?(?:should|must|need|have to|ought|had better|"
  + @"better|(?:may|might) (?:want|wish|like|as well|prefer|be better))",
  @"\b(?:should|ought to)(?:n't| not)? (?!have\b)\w+",
  // Warnings and reminders.
  @"\b(?:be sure|make sure|be aware|beware|be warned|be prepared|be careful|watch out|"
  + @"keep in mind|bear in mind|don't forget|do not forget|do yourself)\b",
  // Advice for a case.
  @"\bif (?:you|your|you're|u|possible|travell?ing|staying|visiting)\b",
  // A clause opens with a verb in the imperative.
  @"(?:^|[,;:(!.-] ?|\b(?:but|so|then|just|also|otherwise|definitely|always|please) )(?:ask|"
  + @"avoid|book|bring|buy|call|check(?! ?-?in\b| ?-?out (?:was|is))|choose|consider|eat|"
  + @"enjoy|expect|find|get|give|go|grab|head|insist|look|make|note|order|pack|pay|pick|plan|"
  + @"remember|request|reserve|save|see|skip|spend|stay|take|tell|think|try|use|visit|walk|"
  + @"do not|don't|never (?:stay|book|go))\b",
  // A wish for something better.
  @"\b(?:would|could) (?:\w+ )?(?:be|have been) (?:a |an |very |much |really )?(?:nice|"
  + @"better|good|great|helpful|useful|welcome|bonus|plus|handy|advised|wise|improved|"
  + @"appreciated)|\bcould (?:use|do with|improve)|\bwish\b",
  @"\b(?:needs?|in need of)\b",
  // Something is worth doing.
  @"\b(?:worth (?:a|the|it|\w+ing)|a must|must[- ](?:see|do|try)|best (?:bet|way|to)|"
  + @"better (?:to|off)|good idea|advisable|for you\b|(?:go|look|stay) elsewhere)",
  // The reader is told what is possible.
  @"\byou (?:can|could|won't|will not|can't)\b",
]
