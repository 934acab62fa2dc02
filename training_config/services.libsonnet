// The services of the shipped configs, and unlabelled text from the domain that each one knows.
local trained(config) = { type: 'trained', config: config };

{
  small: trained(import 'services/tagger_small.jsonnet'),
  large: trained(import 'services/tagger_large.jsonnet'),
  bert_ner: { type: 'hf', model_name: 'dslim/bert-base-NER' },

  news: { reader: { type: 'wsub_conll' }, path: 'conll2003/eng.train' },
}
