// Table 4, without the masker: the IMDB classifier on reviews of clothes.
local services = import '../services.libsonnet';

(import '../targets.libsonnet').clothing
+ (import 'reinforce.libsonnet')(services.imdb, services.films, open_vocabulary=true)
+ { trainer+: { num_epochs: 4 } }
