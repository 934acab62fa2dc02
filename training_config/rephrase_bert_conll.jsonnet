// A BERT tagger on its own domain, where there is nothing to fix.
local services = import 'services.libsonnet';

(import 'targets.libsonnet').conll_200 + (import 'search.libsonnet')(services.bert_ner, services.news)
