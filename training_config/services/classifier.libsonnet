// The paper's sentiment service: BERT fine-tuned on the source domains. `full` is the paper's size,
// for a GPU. Otherwise DistilBERT reads the start of each text, which two cores manage in minutes.
function(reader, train, dev, full=false) {
  dataset_reader: reader { label_field: true, max_instances: if full then null else 2000 },
  validation_dataset_reader: reader { label_field: true, max_instances: if full then null else 200 },
  train_data_path: train,
  validation_data_path: dev,
  model: {
    type: 'wsub_bert_classifier',
    model_name: if full then 'google-bert/bert-base-uncased' else 'distilbert/distilbert-base-uncased',
    max_length: if full then 512 else 128,
    training_windows: if full then null else 1,
  },
  data_loader: { batch_size: 16, shuffle: true },
  trainer: {
    optimizer: { type: 'huggingface_adamw', lr: if full then 2e-5 else 5e-5, correct_bias: true },
    learning_rate_scheduler: { type: 'linear_with_warmup', warmup_steps: 10 },
    grad_norm: 1.0,
    num_epochs: if full then 3 else 1,
    validation_metric: '+accuracy',
  },
}
