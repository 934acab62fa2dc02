// The target data sets. Paths are under WSUB_DATA, or the sample data if that is unset.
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
  include_in_archive: ['files/*'],
};
local entities(train, dev, test, options={}) =
  target('tagging', { type: 'wsub_conll', label_map: 'conll' } + options, train, dev, test);
local conll(options) =
  entities('conll2003/eng.train', 'conll2003/eng.testa', 'conll2003/eng.testb', options);

{
  conll: conll({}),
  // The dictionary lacks common words, so asking for 27% of each sentence reaches a fifth in all.
  conll_spa: conll({ spanish: { share: 0.27 } }),
  // Ritter's tweets have no published split, so a third of them is held out.
  twitter: entities('ritter/ner.txt#0.5:', 'ritter/ner.txt#0.35:0.5', 'ritter/ner.txt#:0.35'),
  wnut: entities(
    'wnut17/wnut17train.conll', 'wnut17/emerging.dev.conll', 'wnut17/emerging.test.annotated'
  ),
}
