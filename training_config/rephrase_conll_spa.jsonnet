// The main job: the small-vocabulary tagger on CoNLL with a fifth of its words in Spanish.
local services = import 'services.libsonnet';

(import 'targets.libsonnet').conll_spa_unseen
+ (import 'search.libsonnet')(services.small, services.news)
