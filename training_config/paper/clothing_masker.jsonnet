// Table 4, with the masker.
local services = import '../services.libsonnet';

(import '../targets.libsonnet').clothing
+ (import 'reinforce.libsonnet')(services.imdb, services.films, masker=true, open_vocabulary=true)
+ { trainer+: { num_epochs: 8 } }
