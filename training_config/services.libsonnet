// The services of the shipped configs, and unlabelled text from the domain that each one knows.
local trained(config) = { type: 'trained', config: config };

{
  small: trained(import 'services/tagger_small.jsonnet'),
  large: trained(import 'services/tagger_large.jsonnet'),
  paper: trained(import 'services/tagger_paper.jsonnet'),
  glove_small: trained(import 'services/tagger_glove_small.jsonnet'),
  elmo: trained(import 'services/tagger_elmo.jsonnet'),
  imdb: trained(import 'services/bert_imdb.jsonnet'),
  blitzer: trained(import 'services/bert_blitzer.jsonnet'),
  sst2: { type: 'hf', model_name: 'distilbert/distilbert-base-uncased-finetuned-sst-2-english' },
  bert_ner: { type: 'hf', model_name: 'dslim/bert-base-NER' },

  news: { reader: { type: 'wsub_conll' }, path: 'conll2003/eng.train' },
  books: { reader: { type: 'wsub_blitzer' }, path: 'blitzer/sorted_data_acl/books#0.2:' },
  films: { reader: { type: 'wsub_imdb', max_instances: 2000 }, path: 'imdb/aclImdb.tar.gz/train' },
}
