// Adapting from one domain of Blitzer's reviews to another, on frozen encoders.
// A tenth of the target is development data. The rest is the test, whose text is the unlabelled set.
local m = import 'members.libsonnet';
local folder(domain) =
  'blitzer/sorted_data_acl/' + (if domain == 'kitchen' then 'kitchen_&_housewares' else domain);

function(source, target) {
  local this = self,
  type: 'wsub_tri_training',
  dataset_reader: { type: 'wsub_blitzer' },
  train_data_path: folder(source),
  validation_data_path: folder(target) + '#:0.1',
  test_data_path: folder(target) + '#0.1:',
  evaluate_on_test: true,
  datasets_for_vocab_creation: ['train'],
  data_loader: { batch_size: 32 },
  model: {
    type: 'wsub_ensemble',
    members: [m.pooled([m.sentences]), m.pooled([m.roberta]), m.pooled([m.sentences, m.roberta])],
    vote: 'mean',
  },
  trainer: {
    type: 'wsub_tri_training',
    unlabelled: { reader: this.dataset_reader, path: this.test_data_path },
    teaching: { type: 'wsub_asymmetric', balance: true },
    target: { thresholds: true },
    bootstrap: false,
    num_rounds: 3,
    cuda_device: -1,
  },
}
