// The target data sets. Paths are under WSUB_DATA, or in the sample data if that is unset.
local target(task, reader, train, dev, test) = {
  type: 'wsub_substitution',
  dataset_reader: reader,
  train_data_path: train,
  validation_data_path: dev,
  test_data_path: test,
  evaluate_on_test: true,
  datasets_for_vocab_creation: ['train', 'validation'],
  data_loader: { batch_size: 32 },
  model: { task: task },
  include_in_archive: ['files/*', 'rules.json'],
};
local entities(train, dev, test, options={}) =
  target('tagging', { type: 'wsub_conll', label_map: 'conll' } + options, train, dev, test);

// A fifth of the reviews are the test split, and a tenth the development split.
local reviews(reader, paths, stop='') =
  local part(selector) = std.join(' + ', [path + selector for path in paths]);
  target('classification', { type: reader }, part('#0.3:' + stop), part('#0.2:0.3'), part('#:0.2'));

local conll = 'conll2003/eng.';
local imdb = 'imdb/aclImdb.tar.gz/';
local ritter = 'ritter/ner.txt';
local wnut = { dev: 'wnut17/emerging.dev.conll', test: 'wnut17/emerging.test.annotated' };

// Ritter's 2,295 distinct tweets have no published split. These shares hold out 800 for testing
// and 200 for development.
local twitter(stop) =
  entities(ritter + '#0.4357:' + stop, ritter + '#0.3486:0.4357', ritter + '#:0.3486');
local conll_200(options) =
  entities(conll + 'testa#40:200', conll + 'testa#:40', conll + 'testb', options);

{
  conll: entities(conll + 'train', conll + 'testa', conll + 'testb'),
  // The dictionary lacks common words, so asking for 27% of each sentence reaches a fifth in all.
  conll_spa: self.conll { dataset_reader+: { spanish: { share: 0.27 } } },
  // Labels from testa alone. The service has memorised the names of CoNLL's training set, so there
  // its mistakes are not a user's; and beside the English source it would give the dictionary away.
  conll_spa_unseen: self.conll_spa {
    train_data_path: conll + 'testa#0.25:',
    validation_data_path: conll + 'testa#:0.25',
  },
  twitter: twitter(''),
  wnut: entities('wnut17/wnut17train.conll', wnut.dev, wnut.test),

  // Few labels, development data included. CoNLL's come from testa, which no service trained on.
  twitter_1000: twitter('0.7843'),
  wnut_1009: entities(wnut.dev + '#:0.8', wnut.dev + '#0.8:', wnut.test),
  conll_200: conll_200({}),
  lowercase_200: conll_200({ lowercase: true }),

  imdb: target(
    'classification', { type: 'wsub_imdb' }, imdb + 'train#:0.04', imdb + 'train#0.04:0.08', imdb + 'test#:0.04'
  ),
  books_dvd_electronics:
    reviews('wsub_blitzer', ['blitzer/sorted_data_acl/' + d for d in ['books', 'dvd', 'electronics']]),
  kitchen_1000: reviews('wsub_blitzer', ['blitzer/sorted_data_acl/kitchen_&_housewares'], '0.7097'),
  clothing: reviews('wsub_amazon', [
    'amazon/2014/Clothing_small.json',
    'amazon/2018/train_Clothing.json',
    'amazon/2018/test_Clothing.json',
    'amazon/2018/AMAZON_FASHION_5.json',
  ]),
}
