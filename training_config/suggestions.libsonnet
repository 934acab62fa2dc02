// SemEval-2019 Task 9. Paths are under WSUB_DATA, or in the sample data if that is unset.
local folder = 'semeval9/';
local subtask(name) = {
  local this = self,
  type: 'wsub_tri_training',
  // The filter and the upsampling are for the training data only.
  reader:: { type: 'wsub_semeval', label_field: true },
  dataset_reader: self.reader { min_words: 4 },
  validation_dataset_reader: self.reader,
  train_data_path: folder + 'V1.4_Training.csv',
  validation_data_path: folder + 'Subtask%s_Trial_Test_Labeled.csv' % name,
  test_data_path: folder + 'Subtask%s_EvaluationData_labeled.csv' % name,
  evaluate_on_test: true,
  datasets_for_vocab_creation: ['train'],
  data_loader: { batch_size: 128 },
  model: { type: 'wsub_ensemble' },
  // The test sentences as the task released them, without labels.
  test_text:: folder + 'Subtask%s_EvaluationData.csv' % name,
  unlabelled:: null,
  trainer: {
    type: 'wsub_tri_training',
    target: { positive: '1' },
    unlabelled: if this.unlabelled != null then { reader: this.reader, path: this.unlabelled },
    num_rounds: if this.unlabelled == null then 0 else 5,
    cuda_device: -1,
  },
};

{ a: subtask('A'), b: subtask('B') }
