// The main job: the small-vocabulary tagger on CoNLL with a fifth of its words in Spanish.
local services = import 'services.libsonnet';

// The labelled sentences and the English source text are different halves of CoNLL's training set.
// If they were the same, the pair would be parallel text that gives the dictionary away.
(import 'targets.libsonnet').conll_spa { train_data_path+: '#:0.5' }
+ (import 'search.libsonnet')(services.small, services.news { path+: '#0.5:' })
