// A BERT tagger on Ritter's tweets, with 1,000 labelled.
local services = import 'services.libsonnet';

(import 'targets.libsonnet').twitter_1000 + (import 'search.libsonnet')(services.bert_ner, services.news)
