// The paper's IMDB classifier on reviews of clothes.
local services = import 'services.libsonnet';

(import 'targets.libsonnet').clothing + (import 'search.libsonnet')(services.imdb, services.films)
