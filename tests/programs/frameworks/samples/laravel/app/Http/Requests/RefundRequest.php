<?php

namespace App\Http\Requests;

use Illuminate\Foundation\Http\FormRequest;
use Illuminate\Validation\Rule;

class RefundRequest extends FormRequest
{
    public function authorize(): bool
    {
        return $this->user()->is_staff;
    }

    public function rules(): array
    {
        return ['reason' => 'required|max:200', 'way' => [Rule::in(['card', 'cash'])]];
    }
}
